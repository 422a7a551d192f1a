// The bounded queue between the thread that reads a feed and the feed's actor.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/time.hpp"

namespace cep {

enum class feed_event_kind : std::uint8_t {
  /// The next bytes of a connection, cut anywhere.
  bytes,
  /// A connection has ended. What follows its last line end was cut off.
  closed,
  /// Whole records, the last of which needs no line end.
  message,
  /// For the source's ordering: see note_kind.
  note,
  /// Nothing but its offset.
  offset,
  warning,
  /// The reader has ended. Any text says why the run fails.
  finished,
};

struct feed_event {
  feed_event_kind kind = feed_event_kind::bytes;
  std::uint64_t connection = 0;
  std::string text;
  timestamp arrived = start_of_time;
  /// Unless it is empty: the reader's own note of where the connection goes on after this event.
  std::string offset;
};

/// The latest of each connection, or partition.
using feed_offsets = std::map<std::uint64_t, std::string>;

/// Any thread may call any member.
class feed_queue {
 public:
  /// Each waits while the queue is full, which pushes back on the sender.
  void add_bytes(std::uint64_t connection, std::string_view bytes, std::string offset = {});
  void add_message(std::string text, std::uint64_t partition = 0, std::string offset = {});
  /// For a sender that cannot be made to wait. False, with nothing added, if the queue is full.
  bool offer_message(std::string text);
  /// Counts a message that was lost, for the closing summary.
  void count_drop();

  void close_connection(std::uint64_t connection) { add({feed_event_kind::closed, connection}); }
  void add_note(std::string note) { add({feed_event_kind::note, 0, std::move(note)}); }
  void add_offset(std::uint64_t connection, std::string offset) {
    add({.kind = feed_event_kind::offset, .connection = connection, .offset = std::move(offset)});
  }
  void warn(const std::string& line) { add({feed_event_kind::warning, 0, line}); }
  void finish(std::string failure) { add({feed_event_kind::finished, 0, std::move(failure)}); }

  /// Has this called whenever the queue ceases to be empty.
  void set_wake(std::function<void()> wake);
  /// Lets the reader add what it has in hand without waiting, so that it can end.
  void lift_limit();

  /// Tells the reader that a checkpoint holds everything before these.
  void secure(feed_offsets offsets);
  /// Empty if there is nothing new.
  feed_offsets take_secured();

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
  feed_offsets secured_;
  std::size_t bytes_ = 0;
  bool is_limited_ = true;
  std::function<void()> wake_;
  std::atomic<bool> has_events_ = false;
  std::atomic<std::uint64_t> drops_ = 0;
};

}  // namespace cep
