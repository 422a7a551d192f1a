// Takes URLs apart, and puts text into them. Boost.URL does the work, behind this header.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cep {

/// The server that a URL names. This is the part that is safe to show: the rest may be a secret.
struct http_origin {
  bool secure = false;
  /// In lower case. An IPv6 address keeps its brackets.
  std::string host;
  unsigned port = 0;
  /// The host and port as written.
  std::string authority;
  /// Whether the host is this machine, judging by its name or address alone.
  bool is_loopback = false;

  bool is_same_server(const http_origin& other) const {
    return secure == other.secure && host == other.host && port == other.port;
  }
};

/// Takes http://HOST[:PORT][/PATH] or https://..., and throws http_error for anything else. The
/// path and query may hold any visible ASCII, since servers expect brackets and the like as
/// written.
http_origin origin_of(std::string_view url);

/// The URL with its spaces, control characters and non-ASCII bytes percent-encoded.
std::string in_visible_ascii(std::string_view url);

/// The text as a value in a query.
std::string percent_encoded(std::string_view text);

/// What comes before the target's "?".
inline std::string_view path_of(std::string_view target) {
  return target.substr(0, target.find('?'));
}

/// The decoded value of the first NAME=VALUE, or of a bare NAME, after the target's "?". A byte
/// that should have been percent-encoded stands for itself.
std::optional<std::string> query_value(std::string_view target, std::string_view name);

}  // namespace cep
