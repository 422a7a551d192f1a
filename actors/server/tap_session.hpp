// Sends a stream's rows to one client. Actors only queue batches, or drop them when the queue is
// full; a thread of the session's own turns them into text.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "actors/connectors/http/http_server.hpp"
#include "actors/coordinator/run.hpp"

namespace cep {

/// A tap's response is a series of frames: headings and rows, and notices between them.
enum class frame_kind : char { heading = 'H', rows = 'R', notice = 'N' };

/// The kind, the text's length in decimal, a line feed, and the text.
std::string tap_frame(frame_kind kind, std::string_view text);

/// Hands over the whole frames at the start of `received`, and removes them. Throws run_error if it
/// holds something else.
void take_tap_frames(std::string& received,
                     const std::function<void(frame_kind, std::string_view)>& take);

class tap_queue;

class tap_session {
 public:
  /// `format` is table, csv or jsonl. Throws user_error, with nothing sent, if it is another or if
  /// there is no such stream. The response ends after `limit` rows.
  tap_session(run& running, const std::string& stream, const std::string& format,
              std::uint64_t limit, const std::shared_ptr<http_reply>& reply);
  /// Sends what is queued, as far as the client has room for it, and ends the response.
  ~tap_session();

  tap_session(const tap_session&) = delete;
  tap_session& operator=(const tap_session&) = delete;

  /// Whether the client has gone.
  bool ended() const { return ended_; }

 private:
  std::shared_ptr<tap_queue> queue_;
  std::atomic<bool> ended_ = false;
  std::thread sender_;
};

}  // namespace cep
