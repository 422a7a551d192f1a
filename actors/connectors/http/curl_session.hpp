// One HTTP request and its response at a time, by libcurl, whose header stays behind this one.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/url.hpp"

namespace cep {

struct curl_answer {
  /// Its body is as the server encoded it.
  http_response response;
  /// The absolute URL that a 3xx response points to, or empty.
  std::string redirect;
};

/// Keeps connections open between requests. The first one that is made initialises libcurl.
class curl_session {
 public:
  explicit curl_session(http_client_options options);
  ~curl_session();

  curl_session(const curl_session&) = delete;
  curl_session& operator=(const curl_session&) = delete;

  /// As http_client::send, but it follows no redirect. `origin` is that of the request's URL, and
  /// the timeout counts from `started`.
  curl_answer exchange(const http_request& request, const http_origin& origin,
                       const http_client::body_handler& on_body,
                       std::chrono::steady_clock::time_point started, const std::stop_token& stop);

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
