// The bounded queue between the thread that reads a feed and the feed's actor.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "cep/connector.hpp"

namespace cep {

/// Each stands for a call of the queue. The values are stored in checkpoints.
enum class feed_event_kind : std::uint8_t {
  bytes,
  closed,
  message,
  turn,
  offset,
  warning,
  /// The reader has ended. Any text says why the run fails.
  finished,
  idle,
};

struct feed_event {
  feed_event_kind kind = feed_event_kind::bytes;
  std::uint64_t split = 0;
  std::string text;
  timestamp arrived = start_of_time;
  /// Unless it is empty, where the split goes on after this event.
  std::string offset;
};

/// Any thread may call any member.
class event_queue final : public feed_queue {
 public:
  void add_bytes(std::uint64_t split, std::string_view bytes, std::string offset) override;
  void add_message(std::string message, std::uint64_t split, std::string offset) override;
  bool offer_message(std::string message) override;
  void count_drop() override;
  void close_split(std::uint64_t split) override { add({feed_event_kind::closed, split}); }
  void warn(const std::string& line) override { add({feed_event_kind::warning, 0, line}); }
  void add_offset(std::uint64_t split, std::string offset) override {
    add({.kind = feed_event_kind::offset, .split = split, .offset = std::move(offset)});
  }
  feed_offsets take_committed() override;
  void turn_to(std::uint64_t split) override { add({feed_event_kind::turn, split}); }
  void set_idle(std::uint64_t split) override { add({feed_event_kind::idle, split}); }

  void finish(std::string failure) { add({feed_event_kind::finished, 0, std::move(failure)}); }

  /// Has this called whenever the queue ceases to be empty.
  void set_wake(std::function<void()> wake);
  /// Lets the reader add what it has in hand without waiting, so that it can end.
  void lift_limit();

  /// Tells the reader that a checkpoint holds everything before these.
  void commit(feed_offsets offsets);

  bool has_events() const { return has_events_; }
  /// False if the time ran out first.
  bool wait_for_events(duration timeout);
  /// Moves every event to the end of the list.
  void take(std::vector<feed_event>& into);
  std::uint64_t drops() const { return drops_; }

 private:
  static constexpr std::size_t max_bytes = std::size_t{8} << 20U;

  bool has_room() const { return bytes_ < max_bytes || !is_limited_; }
  void add(feed_event event, bool waits_for_room = false);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<feed_event> events_;
  feed_offsets committed_;
  std::size_t bytes_ = 0;
  bool is_limited_ = true;
  std::function<void()> wake_;
  std::atomic<bool> has_events_ = false;
  std::atomic<std::uint64_t> drops_ = 0;
};

}  // namespace cep
