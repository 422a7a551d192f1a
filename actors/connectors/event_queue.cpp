#include "actors/connectors/event_queue.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cep {

void event_queue::add_bytes(std::uint64_t split, std::string_view bytes, std::string offset) {
  add({feed_event_kind::bytes, split, std::string(bytes), {}, std::move(offset)}, true);
}

void event_queue::add_message(std::string message, std::uint64_t split, std::string offset) {
  add({feed_event_kind::message, split, std::move(message), {}, std::move(offset)}, true);
}

bool event_queue::offer_message(std::string message) {
  if (const std::lock_guard lock(mutex_); !has_room()) return false;
  add({feed_event_kind::message, 0, std::move(message)});
  return true;
}

void event_queue::count_drop() {
  if (drops_++ == 0) warn("messages come faster than the run takes them, so some are dropped");
}

void event_queue::add(feed_event event, bool waits_for_room) {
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

void event_queue::set_wake(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
}

void event_queue::lift_limit() {
  const std::lock_guard lock(mutex_);
  is_limited_ = false;
  changed_.notify_all();
}

void event_queue::commit(feed_offsets offsets) {
  const std::lock_guard lock(mutex_);
  committed_ = std::move(offsets);
}

feed_offsets event_queue::take_committed() {
  const std::lock_guard lock(mutex_);
  return std::exchange(committed_, {});
}

bool event_queue::wait_for_events(duration timeout) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [this] { return !events_.empty(); });
}

void event_queue::take(std::vector<feed_event>& into) {
  const std::lock_guard lock(mutex_);
  std::move(events_.begin(), events_.end(), std::back_inserter(into));
  events_.clear();
  has_events_ = false;
  if (std::exchange(bytes_, 0) >= max_bytes) changed_.notify_all();
}

}  // namespace cep
