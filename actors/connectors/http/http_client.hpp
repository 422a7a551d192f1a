// Blocking HTTP and HTTPS requests, each with a deadline, that another thread can cancel.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/http/http_message.hpp"

namespace cep {

class curl_session;

struct http_client_options {
  /// For a whole request, from looking up the host to the end of the body, through all redirects.
  /// Nothing is no limit.
  std::optional<std::chrono::milliseconds> timeout = std::chrono::seconds{30};
  /// For a body that is returned whole, before and after it is decompressed.
  std::size_t max_body_bytes = std::size_t{64} << 20U;
  /// Certificates to trust, in PEM, in place of the system's. HTTPS always verifies the server.
  std::string ca_file;
  /// For a caller to whom the status is the whole answer: a body that is cut off is then no error.
  bool discards_body = false;
  /// The names of the headers that no other server gets after a redirect.
  std::vector<std::string> secret_headers{"Authorization"};
};

/// Makes one request at a time, and reuses connections. It uses the proxies that the environment
/// names, but never for loopback.
///
/// It follows a few redirects, but none from HTTPS to HTTP, and sends the secret headers to
/// the first server only. A request other than GET or HEAD follows only 307 and 308, which keep its
/// method and body; any other redirect is its response.
class http_client {
 public:
  /// Takes the next piece of a body, and returns false to stop reading.
  using body_handler = std::function<bool(std::string_view)>;

  explicit http_client(http_client_options options = {});
  ~http_client();

  http_client(const http_client&) = delete;
  http_client& operator=(const http_client&) = delete;

  /// Returns a response of any status; throws http_error if none arrives whole. With `on_body`, the
  /// body of a 2xx response goes there as it arrives, and is not returned.
  http_response send(http_request request, const body_handler& on_body = {});

  /// Makes the request under way, and every later one, throw. Any thread may call it.
  void cancel() { cancelled_.request_stop(); }

 private:
  http_client_options options_;
  std::stop_source cancelled_;
  /// Null until the first request.
  std::unique_ptr<curl_session> session_;
};

/// How long its Retry-After header asks the client to wait, up to a day; 0 if there is none.
std::chrono::seconds retry_after(const http_response& response);

}  // namespace cep
