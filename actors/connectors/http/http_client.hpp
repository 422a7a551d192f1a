// Blocking HTTP and HTTPS requests, each with a deadline, that another thread can cancel.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "actors/connectors/http/http_message.hpp"

namespace cep {

struct http_url {
  bool secure = false;
  /// An IPv6 address has no brackets here.
  std::string host;
  std::string port;
  /// The host and port as written: the part that is safe to show.
  std::string authority;
  /// The path and query.
  std::string target;
};

/// Takes http://HOST[:PORT][/PATH] or https://..., and throws http_error for anything else.
http_url parse_url(std::string_view url);

struct http_client_options {
  /// For a whole request, from looking up the host to the end of the body. Nothing is no limit.
  std::optional<std::chrono::milliseconds> timeout = std::chrono::seconds{30};
  /// For a body that is returned whole.
  std::size_t max_body_bytes = std::size_t{64} << 20U;
  /// Certificates to trust, in PEM, in place of the system's. HTTPS always verifies the server.
  std::string ca_file;
};

/// Makes one request at a time, each on a new connection. It follows no redirect and uses no proxy.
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
  http_response send(const http_request& request, const body_handler& on_body = {});

  /// Makes the request under way, and every later one, throw. Any thread may call it.
  void cancel();

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
