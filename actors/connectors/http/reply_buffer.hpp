// An HTTP response as bytes, and their way from the thread that replies to the server's own.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "actors/connectors/http/http_server.hpp"

namespace cep {

std::string whole_response(const http_response& response, bool keep_alive, bool with_body);

/// Tells a client that sent "Expect" to go on with its body.
std::string continue_response();

/// What a reply, on any thread, leaves for its connection.
struct reply_buffer {
  std::mutex mutex;
  std::string bytes;
  bool in_chunks = false;
  bool complete = false;
  bool abandoned = false;
  /// Empty once the connection has no more use for the reply.
  std::function<void()> wake;
};

/// The reply refuses a chunk while `room` bytes or more wait in the buffer.
std::shared_ptr<http_reply> reply_into(std::shared_ptr<reply_buffer> pending, bool keep_alive,
                                       bool with_body, std::size_t room);

}  // namespace cep
