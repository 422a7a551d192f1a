// A small HTTP/1.1 server on a thread of its own, with a limit on all that a client can take.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "actors/connectors/http/http_message.hpp"
#include "actors/connectors/listener_tls.hpp"

namespace cep {

/// The way to answer one request, with send(), or with start(), write()s and finish(). Any thread
/// may use it, at any time, even after the server has gone; no call blocks. To drop it unfinished
/// closes the connection.
class http_reply {
 public:
  virtual ~http_reply() = default;

  virtual void send(const http_response& response) = 0;

  /// Sends the status and headers of a response whose body follows in chunks.
  virtual void start(const http_response& head) = 0;
  /// False, with nothing sent, if the client has gone or `max_unsent_bytes` still wait for it.
  virtual bool write(std::string_view chunk) = 0;
  /// `last_chunk` is sent however much waits.
  virtual void finish(std::string_view last_chunk) = 0;

  /// False once the connection is known to be closed.
  virtual bool connected() const = 0;
};

struct http_server_options {
  /// A numeric IPv4 or IPv6 address, or "localhost".
  std::string address = "127.0.0.1";
  /// 0 takes any free port.
  std::uint16_t port = 0;
  /// Past these, the answers are 431 and 413. A gzip body is held to its limit before and after
  /// it is decompressed, which happens before the handler sees it.
  std::size_t max_header_bytes = std::size_t{16} << 10U;
  std::size_t max_body_bytes = std::size_t{1} << 20U;
  /// One more replaces the connection that has waited longest for a request, or else gets 503.
  std::size_t max_connections = 64;
  std::size_t max_unsent_bytes = std::size_t{1} << 20U;
  /// How long a client may take to send a whole request, or to take a whole response. Neither a
  /// handler nor a response in chunks has a deadline.
  std::chrono::milliseconds timeout{10'000};
  /// Sees each request before its body is read. A response from it refuses the request.
  std::function<std::optional<http_response>(const http_request&)> screen;
  tls_identity tls;
};

class http_server {
 public:
  /// Runs on the server's thread, so it must not block for long. A connection's next request is
  /// not read until this one is answered. If it throws, the answer is 500.
  using handler = std::function<void(http_request, std::shared_ptr<http_reply>)>;

  /// Listens at once. Throws http_error if it cannot.
  http_server(http_server_options options, handler handle);
  /// Gives answers that are already complete a moment to leave, and closes every connection.
  ~http_server();

  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;

  std::uint16_t port() const;

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
