// The bounded queue that takes what the reader of a feed receives.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cep/connector.hpp"
#include "libcep/migration/feed_segment.hpp"

namespace cep {

class socket_set;

/// Any thread may call any member.
class event_queue final : public feed_queue {
 public:
  void add_bytes(std::uint64_t split, std::string_view bytes, std::string offset) override;
  void add_message(std::string message, std::uint64_t split, std::string offset) override;
  bool offer_message(std::string message) override;
  bool wait_for_room(duration timeout) override;
  void when_kept(std::function<void(bool)> acknowledge) override;
  void close_split(std::uint64_t split) override { add({feed_event_kind::closed, split}); }
  void warn(const std::string& line) override { add({feed_event_kind::warning, 0, line}); }
  void note_dropped(std::uint64_t rows, const std::string& line) override {
    add({feed_event_kind::dropped, rows, line});
  }
  void add_offset(std::uint64_t split, std::string offset) override {
    add({.kind = feed_event_kind::offset, .split = split, .offset = std::move(offset)});
  }
  feed_offsets take_committed() override;
  void turn_to(std::uint64_t split) override { add({feed_event_kind::turn, split}); }
  void set_idle(std::uint64_t split) override { add({feed_event_kind::idle, split}); }

  /// As add_message. With no metadata, that is what it does.
  void add_tagged_message(std::string_view metadata, std::string_view message,
                          std::uint64_t split = 0, std::string offset = {});
  /// The last that has been added for each split.
  feed_offsets latest_offsets();

  /// From now on no event is stamped, and no tick is added.
  void keep_recorded_times() { is_recorded_ = true; }
  /// Stamps it with the time.
  void add(feed_event event, bool waits_for_room = false);
  void finish(std::string failure) { add({feed_event_kind::finished, 0, std::move(failure)}); }
  /// Adds a tick, unless data has come within so long.
  void tick_if_silent_for(duration silence);

  /// Has them offered to the thread that takes the events.
  void set_sockets(std::shared_ptr<socket_set> sockets);
  /// Has this called whenever the queue ceases to be empty.
  void set_wake(std::function<void()> wake);
  /// While it is set, the queue counts as full.
  void push_back_on_reader(bool is_full);
  /// Lets the reader add what it has in hand without waiting, so that it can end.
  void lift_limit();

  /// So many events, counted from the first, may be acknowledged.
  void note_kept(std::uint64_t count);
  /// No other event ever may.
  void refuse();
  /// Tells the reader that everything before these has been dealt with for good.
  void commit(feed_offsets offsets);

  bool has_events() const { return has_events_; }
  /// False if the time ran out, or the stop came, with the queue still empty.
  bool wait_for_events(duration timeout);
  bool wait_for_events(const std::stop_token& stop);
  /// Moves every event to the end of the list. Gives how many have ever been added.
  std::uint64_t take(std::vector<feed_event>& into);
  /// Undoes a take.
  void put_back(std::vector<feed_event> events);

 private:
  static constexpr std::size_t max_bytes = std::size_t{8} << 20U;

  bool has_room() const { return (bytes_ < max_bytes && !is_pushed_back_) || !is_limited_; }
  void append(feed_event event, std::unique_lock<std::mutex>& lock);
  void answer_senders(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any has_event_;
  std::condition_variable has_space_;
  std::vector<feed_event> events_;
  feed_offsets committed_;
  feed_offsets latest_;
  std::size_t bytes_ = 0;
  bool is_limited_ = true;
  bool is_pushed_back_ = false;
  std::chrono::steady_clock::time_point last_data_;
  std::function<void()> wake_;
  std::shared_ptr<socket_set> sockets_;
  std::atomic<bool> has_events_ = false;
  std::atomic<bool> is_recorded_ = false;

  std::uint64_t added_ = 0;
  std::uint64_t kept_ = 0;
  bool is_refusing_ = false;
  /// Each with the count of events that it waits for.
  std::deque<std::pair<std::uint64_t, std::function<void(bool)>>> unanswered_;
};

}  // namespace cep
