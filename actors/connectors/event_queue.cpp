#include "actors/connectors/event_queue.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "actors/sockets/socket_borrower.hpp"

namespace cep {

void event_queue::add_bytes(std::uint64_t split, std::string_view bytes, std::string offset) {
  add({feed_event_kind::bytes, split, std::string(bytes), {}, std::move(offset)}, true);
}

void event_queue::add_message(std::string message, std::uint64_t split, std::string offset) {
  add({feed_event_kind::message, split, std::move(message), {}, std::move(offset)}, true);
}

void event_queue::add_tagged_message(std::string_view metadata, std::string_view message,
                                     std::uint64_t split, std::string offset) {
  if (metadata.empty()) return add_message(std::string(message), split, std::move(offset));
  feed_event event = pack_event(feed_event_kind::tagged_message, {metadata, message});
  event.split = split;
  event.offset = std::move(offset);
  add(std::move(event), true);
}

feed_offsets event_queue::latest_offsets() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

bool event_queue::offer_message(std::string message) {
  if (!wait_for_room(duration(0))) return false;
  add({feed_event_kind::message, 0, std::move(message)});
  return true;
}

bool event_queue::wait_for_room(duration timeout) {
  std::unique_lock lock(mutex_);
  return has_room() || has_space_.wait_for(lock, timeout, [this] { return has_room(); });
}

void event_queue::add(feed_event event, bool waits_for_room) {
  if (!is_recorded_) event.arrived = std::chrono::system_clock::now();
  std::unique_lock lock(mutex_);
  if (waits_for_room) has_space_.wait(lock, [this] { return has_room(); });
  if (is_data(event)) last_data_ = std::chrono::steady_clock::now();
  if (!event.offset.empty()) latest_[event.split] = event.offset;
  append(std::move(event), lock);
}

void event_queue::tick_if_silent_for(duration silence) {
  if (is_recorded_) return;
  std::unique_lock lock(mutex_);
  // A sender that is being pushed back is not silent.
  if (!has_room() || std::chrono::steady_clock::now() < last_data_ + silence) return;
  append({.kind = feed_event_kind::tick, .arrived = std::chrono::system_clock::now()}, lock);
}

void event_queue::append(feed_event event, std::unique_lock<std::mutex>& lock) {
  bytes_ += sizeof(event) + event.text.size();
  ++added_;
  events_.push_back(std::move(event));
  if (has_events_.exchange(true)) return;
  // It is set only once, and whoever is woken will want the lock.
  const bool has_wake = wake_ != nullptr;
  lock.unlock();
  has_wake ? wake_() : has_event_.notify_all();
}

void event_queue::when_kept(std::function<void(bool)> acknowledge) {
  std::unique_lock lock(mutex_);
  unanswered_.emplace_back(added_, std::move(acknowledge));
  answer_senders(lock);
}

void event_queue::note_kept(std::uint64_t count) {
  std::unique_lock lock(mutex_);
  kept_ = std::max(kept_, count);
  answer_senders(lock);
}

void event_queue::refuse() {
  std::unique_lock lock(mutex_);
  is_refusing_ = true;
  answer_senders(lock);
}

void event_queue::answer_senders(std::unique_lock<std::mutex>& lock) {
  while (!unanswered_.empty() && (is_refusing_ || unanswered_.front().first <= kept_)) {
    const bool is_kept = unanswered_.front().first <= kept_;
    const std::function<void(bool)> acknowledge = std::move(unanswered_.front().second);
    unanswered_.pop_front();
    lock.unlock();
    acknowledge(is_kept);
    lock.lock();
  }
}

void event_queue::set_sockets(std::shared_ptr<socket_set> sockets) {
  const std::lock_guard lock(mutex_);
  sockets_ = std::move(sockets);
}

void event_queue::set_wake(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
}

void event_queue::push_back_on_reader(bool is_full) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_pushed_back_, is_full) && !is_full) has_space_.notify_all();
}

void event_queue::lift_limit() {
  const std::lock_guard lock(mutex_);
  is_limited_ = false;
  has_space_.notify_all();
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
  return has_event_.wait_for(lock, timeout, [this] { return !events_.empty(); });
}

bool event_queue::wait_for_events(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return has_event_.wait(lock, stop, [this] { return !events_.empty(); });
}

std::uint64_t event_queue::take(std::vector<feed_event>& into) {
  const std::lock_guard lock(mutex_);
  if (sockets_) socket_borrower::offer(sockets_);
  std::move(events_.begin(), events_.end(), std::back_inserter(into));
  events_.clear();
  has_events_ = false;
  if (std::exchange(bytes_, 0) >= max_bytes) has_space_.notify_all();
  return added_;
}

void event_queue::put_back(std::vector<feed_event> events) {
  const std::lock_guard lock(mutex_);
  events_.insert(events_.begin(), std::move_iterator(events.begin()),
                 std::move_iterator(events.end()));
  has_events_ = !events_.empty();
}

}  // namespace cep
