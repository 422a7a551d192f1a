// HTTP requests and responses as plain values, shared by the server and the client.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cep {

using http_headers = std::vector<std::pair<std::string, std::string>>;

/// The value of the first header with that name, in any case.
std::optional<std::string_view> find_header(const http_headers& headers, std::string_view name);

/// Throws http_error if one would not stay a single header. Neither libcurl nor Beast checks that.
void check_headers(const http_headers& headers);

/// Throws body_too_large if a body has outgrown its limit.
void check_body_size(std::size_t bytes, std::size_t max_bytes);

/// Whether Content-Encoding says so.
bool is_gzip(const http_headers& headers);
/// Throws body_too_large as soon as the text outgrows the limit, and http_error if it is damaged.
void gunzip(std::string& body, std::size_t max_bytes);

struct http_request {
  std::string method = "GET";
  /// A server sees the path and query; a client gives the whole URL.
  std::string target;
  http_headers headers;
  std::string body;
};

/// Content-Length and Connection are added when it is sent.
struct http_response {
  unsigned status = 200;
  http_headers headers;
  std::string body;
};

/// A response whose body is plain text.
http_response text_response(unsigned status, std::string text);

/// "Authorization: Bearer TOKEN".
http_headers bearer_headers(const std::string& token);

/// The refusal of a request that lacks the token. The time that it takes does not give it away.
std::optional<http_response> check_token(const http_request& request, const std::string& token);

/// The text never holds a header's value, or a URL's path or query: they may be secrets.
class http_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class body_too_large : public http_error {
 public:
  using http_error::http_error;
};

}  // namespace cep
