#include "actors/connectors/feed_queue.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cep {

void feed_queue::add_bytes(std::uint64_t connection, std::string_view bytes, std::string offset) {
  add({feed_event_kind::bytes, connection, std::string(bytes), {}, std::move(offset)}, true);
}

void feed_queue::add_message(std::string text, std::uint64_t partition, std::string offset) {
  add({feed_event_kind::message, partition, std::move(text), {}, std::move(offset)}, true);
}

bool feed_queue::offer_message(std::string text) {
  if (const std::lock_guard lock(mutex_); !has_room()) return false;
  add({feed_event_kind::message, 0, std::move(text)});
  return true;
}

void feed_queue::count_drop() {
  if (drops_++ == 0) warn("messages come faster than the run takes them, so some are dropped");
}

void feed_queue::add(feed_event event, bool waits_for_room) {
  event.arrived = std::chrono::system_clock::now();
  std::unique_lock lock(mutex_);
  if (waits_for_room) changed_.wait(lock, [this] { return has_room(); });
  bytes_ += sizeof(event) + event.text.size();
  events_.push_back(std::move(event));
  if (has_events_.exchange(true)) return;
  if (!wake_) return changed_.notify_all();
  // It is set only once, and the actor that it wakes will want the lock.
  lock.unlock();
  wake_();
}

void feed_queue::set_wake(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
}

void feed_queue::lift_limit() {
  const std::lock_guard lock(mutex_);
  is_limited_ = false;
  changed_.notify_all();
}

void feed_queue::secure(feed_offsets offsets) {
  const std::lock_guard lock(mutex_);
  secured_ = std::move(offsets);
}

feed_offsets feed_queue::take_secured() {
  const std::lock_guard lock(mutex_);
  return std::exchange(secured_, {});
}

bool feed_queue::wait_for_events(duration timeout) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [this] { return !events_.empty(); });
}

void feed_queue::take(std::vector<feed_event>& into) {
  const std::lock_guard lock(mutex_);
  std::move(events_.begin(), events_.end(), std::back_inserter(into));
  events_.clear();
  has_events_ = false;
  if (std::exchange(bytes_, 0) >= max_bytes) changed_.notify_all();
}

}  // namespace cep
