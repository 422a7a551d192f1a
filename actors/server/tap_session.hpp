// Sends a stream's rows to one onlooker. Actors only queue batches, or drop them when the queue is
// full; a thread of the session's own turns them into text.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "actors/connectors/http/http_server.hpp"
#include "actors/coordinator/run.hpp"

namespace cep {

class tap_queue;

class tap_session {
 public:
  /// `format` is table, csv or jsonl. Throws user_error, with nothing sent, if it is another or if
  /// there is no such stream. The response ends after `limit` rows.
  tap_session(run& running, const std::string& stream, const std::string& format,
              std::uint64_t limit, const std::shared_ptr<http_reply>& reply);
  /// Sends what is queued, as far as the onlooker has room for it, and ends the response.
  ~tap_session();

  tap_session(const tap_session&) = delete;
  tap_session& operator=(const tap_session&) = delete;

  /// Whether the onlooker has gone.
  bool ended() const { return ended_; }

 private:
  std::shared_ptr<tap_queue> queue_;
  std::atomic<bool> ended_ = false;
  std::thread sender_;
};

}  // namespace cep
