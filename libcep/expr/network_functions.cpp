// Functions on URLs and IP addresses. The URLs in logs often break the rules, so they are only cut
// at their delimiters, and never refused.
#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <fmt/core.h>

#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/scalar_function.hpp"
#include "libcep/expr/text_building.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {
namespace {

using optional_text = std::optional<std::string_view>;

std::string_view url_decoded(std::string& out, std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    out += is_escape ? static_cast<char>(byte) : text[i] == '+' ? ' ' : text[i];
    i += is_escape ? 2 : 0;
  }
  return is_utf8(out) ? out : out = repaired(out);
}

std::string_view url_encoded(std::string& out, std::string_view text) {
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_kept =
        absl::ascii_isalnum(byte) || std::string_view("-._~").find(each) != std::string_view::npos;
    out += is_kept ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return out;
}

/// Takes off what follows the first such mark.
optional_text take_after(std::string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

struct url_pieces {
  explicit url_pieces(std::string_view url) : ref(take_after(url, '#')), path(url), file(url) {
    query = take_after(*path, '?');
    const std::size_t slashes = path->find("//");
    if (slashes != path->find('/') || slashes == std::string_view::npos ||
        (slashes > 0 && url[slashes - 1] != ':'))
      return;
    if (slashes > 0) protocol = url.substr(0, slashes - 1);
    const std::size_t end = std::min(path->find('/', slashes + 2), path->size());
    host = authority = url.substr(slashes + 2, end - slashes - 2);
    path = path->substr(end);
    file = url.substr(end);
    if (const std::size_t at = host->rfind('@'); at != std::string_view::npos) {
      userinfo = host->substr(0, at);
      host = host->substr(at + 1);
    }
    if (const std::size_t colon = host->find_last_of(":]");
        colon < host->size() && (*host)[colon] == ':') {
      port = host->substr(colon + 1);
      host = host->substr(0, colon);
    }
  }

  optional_text ref, path, file, query, protocol, authority, userinfo, host, port;
};

struct url_part {
  static url_part parse(std::string_view name) {
    static constexpr auto parts = std::to_array<url_part>({{"PROTOCOL", &url_pieces::protocol},
                                                           {"AUTHORITY", &url_pieces::authority},
                                                           {"USERINFO", &url_pieces::userinfo},
                                                           {"HOST", &url_pieces::host},
                                                           {"PORT", &url_pieces::port},
                                                           {"PATH", &url_pieces::path},
                                                           {"QUERY", &url_pieces::query},
                                                           {"FILE", &url_pieces::file},
                                                           {"REF", &url_pieces::ref}});
    std::vector<std::string> names;
    for (const url_part& each : parts) {
      if (same_name(each.name, name)) return each;
      names.emplace_back(each.name);
    }
    throw user_error("a URL has no part " + in_quotes(name), {}, suggest(name, names));
  }

  std::string_view name;
  optional_text url_pieces::*piece;
};

optional_text url_parameter(std::string_view url, const url_part& part, std::string_view key) {
  for (optional_text rest = url_pieces(url).*part.piece; rest;) {
    std::string_view pair = *rest;
    rest = take_after(pair, '&');
    const optional_text item = take_after(pair, '=');
    if (pair == key) return item.value_or("");
  }
  return std::nullopt;
}

/// An IPv4 address is held as IPv6 maps it.
struct ip_range {
  static constexpr int all_bits = 128;
  static constexpr int bits_before_v4 = 96;

  static std::optional<ip_range> of_address(std::string_view text) {
    std::array<char, INET6_ADDRSTRLEN> terminated{};
    std::array<unsigned char, 16> bytes{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
    const bool is_v6 = text.find(':') != std::string_view::npos;
    if (text.copy(terminated.data(), terminated.size() - 1) < text.size() ||
        ::inet_pton(is_v6 ? AF_INET6 : AF_INET, terminated.data(),
                    bytes.data() + (is_v6 ? 0 : 12)) != 1) {
      return std::nullopt;
    }
    ip_range range;
    for (const unsigned char byte : bytes) range.bits = range.bits << 8U | byte;
    return range;
  }

  /// An address alone is a range of one.
  static ip_range parse(std::string_view written) {
    std::string_view address = written;
    const optional_text suffix = take_after(address, '/');
    auto range = of_address(address);
    const int before = address.find(':') == std::string_view::npos ? bits_before_v4 : 0;
    const std::int64_t length = suffix ? parse_bigint(*suffix).value_or(-1) : all_bits - before;
    if (!range || length < 0 || length > all_bits - before) {
      throw user_error(in_quotes(written) + " is not a range of addresses", {},
                       "write it as '192.0.2.0/24' or '2001:db8::/32'");
    }
    range->length = before + static_cast<int>(length);
    return *range;
  }

  __uint128_t first_bits(int count) const { return count == 0 ? 0 : bits >> (all_bits - count); }
  bool is_v4() const { return length >= bits_before_v4 && first_bits(bits_before_v4) == 0xFFFF; }
  bool holds(const ip_range& address) const {
    return is_v4() == address.is_v4() && first_bits(length) == address.first_bits(length);
  }

  __uint128_t bits = 0;
  int length = all_bits;
};

/// A range is indexed by the longest of these prefixes that it has. Few ranges then share a key.
constexpr std::array v4_index_lengths{96, 104, 112, 116, 120, 124, 128};
constexpr std::array v6_index_lengths{0, 20, 32, 40, 48, 64, 128};

const auto& index_lengths(const ip_range& range) {
  return range.is_v4() ? v4_index_lengths : v6_index_lengths;
}

std::int64_t cidr_key(const ip_range& range, std::size_t level) {
  const __uint128_t prefix = range.first_bits(index_lengths(range)[level]);
  return static_cast<std::int64_t>(prefix ^ (prefix >> 64U) * 0x9E3779B97F4A7C15);
}

}  // namespace

std::vector<std::array<expression, 2>> cidr_keys(const expression& call) {
  std::vector<std::array<expression, 2>> pairs;
  for (std::size_t level = 0; level < v4_index_lengths.size(); ++level) {
    const auto of_address = [level](std::string_view text) {
      const auto address = ip_range::of_address(text);
      return address ? std::optional(cidr_key(*address, level)) : std::nullopt;
    };
    const auto of_range = [level](const ip_range& range) {
      const auto& lengths = index_lengths(range);
      const bool is_here = lengths[level] <= range.length &&
                           (level + 1 == lengths.size() || lengths[level + 1] > range.length);
      return is_here ? std::optional(cidr_key(range, level)) : std::nullopt;
    };
    const expression number = make_constant(static_cast<std::int64_t>(level));
    pairs.push_back(
        {make_call_of("address_key", make_function(of_address), {call.arguments()[0], number}, {}),
         make_call_of("range_key", make_function(of_range), {call.arguments()[1], number}, {})});
  }
  return pairs;
}

void add_network_functions(function_catalog& catalog) {
  catalog.add("url_decode", make_text_function(url_decoded));
  catalog.add("url_encode", make_text_function(url_encoded));
  catalog.add("parse_url", make_function([](std::string_view url, const url_part& part) {
                return url_pieces(url).*part.piece;
              }));
  catalog.add("parse_url", make_function(url_parameter));
  catalog.add("ip_in_cidr", make_function([](std::string_view text, const ip_range& range) {
                const auto address = ip_range::of_address(text);
                return address ? std::optional(range.holds(*address)) : std::nullopt;
              }));
}

}  // namespace cep
