#include "actors/connectors/http/url.hpp"

#include <algorithm>
#include <cstdint>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <boost/url/authority_view.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>

#include "actors/connectors/http/http_message.hpp"

namespace cep {
namespace {

namespace urls = boost::urls;

bool is_visible_ascii(char byte) { return byte > ' ' && byte <= '~'; }

bool may_be_in_query(char byte) {
  constexpr auto allowed = urls::pchars + '/' + '?';
  return allowed(static_cast<unsigned char>(byte));
}

bool starts_with_escape(std::string_view text) {
  const auto is_hex = [&](std::size_t at) {
    return absl::ascii_isxdigit(static_cast<unsigned char>(text[at]));
  };
  return text.size() >= 3 && text[0] == '%' && is_hex(1) && is_hex(2);
}

/// Encodes the bytes that are not `allowed`, and keeps the escapes that are already there.
/// Boost.URL reads only what RFC 3986 allows, and people and programs send much that it does not.
std::string with_escapes(std::string_view text, bool (*allowed)(char)) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (allowed(text.front()) || starts_with_escape(text)) {
      escaped += text.front();
    } else {
      escaped += percent_encoded(text.substr(0, 1));
    }
  }
  return escaped;
}

/// The authority in a form that Boost.URL 1.81 reads rightly. It does not know the zone of an IPv6
/// address, so that is left out. It ends a name such as 10.0.0.1.example.org after the address, so
/// the first digit of a name is escaped.
std::string readable_authority(std::string_view authority) {
  std::string text(authority);
  const std::size_t zone = text.find('%', text.find('['));
  if (const std::size_t end = text.find(']', zone); end != std::string::npos) {
    text.erase(zone, end - zone);
  }
  if (!urls::parse_authority(text) && absl::ascii_isdigit(static_cast<unsigned char>(text[0]))) {
    text.insert(0, "%3");
  }
  return text;
}

bool names_this_machine(const urls::authority_view& url, std::string_view host) {
  if (url.host_type() == urls::host_type::ipv4) {
    const urls::ipv4_address address = url.host_ipv4_address();
    return address.is_loopback() || address.is_unspecified();
  }
  if (url.host_type() == urls::host_type::ipv6) {
    const urls::ipv6_address address = url.host_ipv6_address();
    return address.is_loopback() || address.is_unspecified() ||
           (address.is_v4_mapped() && address.to_bytes()[12] == 127);
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  return host == "localhost" || host.ends_with(".localhost");
}

unsigned port_number_of(const urls::authority_view& url, bool secure) {
  if (!url.has_port()) return secure ? 443 : 80;
  // The port_number() of Boost.URL 1.81 misses some overflows.
  unsigned port = 0;
  if (absl::SimpleAtoi(std::string(url.port()), &port) && port >= 1 && port <= UINT16_MAX) {
    return port;
  }
  throw http_error("the URL's port must be from 1 to 65535");
}

}  // namespace

http_origin origin_of(std::string_view url) {
  http_origin origin{.secure = url.starts_with("https://")};
  if (!origin.secure && !url.starts_with("http://")) {
    throw http_error("a URL must start with http:// or https://");
  }
  if (!std::ranges::all_of(url, is_visible_ascii)) {
    throw http_error("a URL must have spaces and other special characters percent-encoded");
  }
  url.remove_prefix(url.find("//") + 2);
  origin.authority = url.substr(0, url.find_first_of("/?#"));
  const std::string readable = readable_authority(origin.authority);
  const auto parsed = urls::parse_authority(readable);
  if (!parsed) throw http_error("the URL must name a host, and may add a port from 1 to 65535");
  if (parsed->has_userinfo()) {
    throw http_error("a URL must not hold a user or password; send an Authorization header");
  }
  origin.port = port_number_of(*parsed, origin.secure);
  origin.host = absl::AsciiStrToLower(parsed->host());
  if (origin.host.empty()) throw http_error("the URL has no host");
  origin.is_loopback = names_this_machine(*parsed, origin.host);
  return origin;
}

std::string in_visible_ascii(std::string_view url) { return with_escapes(url, is_visible_ascii); }

std::string percent_encoded(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::optional<std::string> query_value(std::string_view target, std::string_view name) {
  const std::string readable =
      "/" + with_escapes(target.substr(path_of(target).size()), may_be_in_query);
  const urls::url_view url(readable);
  for (const urls::param& each : url.params()) {
    if (each.key == name) return each.value;
  }
  return std::nullopt;
}

}  // namespace cep
