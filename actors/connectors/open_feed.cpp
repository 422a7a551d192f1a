#include "actors/connectors/open_feed.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include <pthread.h>

namespace cep {

open_feed::open_feed(feed_plan plan, std::optional<feed_log_rules> logging)
    : plan_(std::move(plan)), logging_(std::move(logging)) {
  if (logging_ && !plan_.is_replayable) queue_.add({feed_event_kind::reopened});
  if (!logging_ && is_only_copy()) queue_.note_kept(std::numeric_limits<std::uint64_t>::max());
  reader_ = plan_.open(queue_);
}

open_feed::~open_feed() {
  // The reader may be waiting to hear of what nothing is going to keep.
  if (!log_ || !log_->is_writing()) queue_.refuse();
  stop();
  if (thread_.joinable()) thread_.join();
  reader_.reset();
}

feed_log* open_feed::log() {
  if (logging_ && !log_) log_.emplace(*logging_, std::nullopt, queue_);
  return log_ ? &*log_ : nullptr;
}

void open_feed::resume(feed_offsets offsets, const std::optional<log_cursor>& cursor) {
  CEP_ASSERT(!has_started_reader_);
  resumed_ = std::move(offsets);
  if (logging_) log_.emplace(*logging_, cursor, queue_);
}

void open_feed::start_reader() {
  if (std::exchange(has_started_reader_, true)) return;
  feed_offsets from = log() != nullptr ? log_->recovered_offsets() : feed_offsets();
  from.merge(resumed_);
  thread_ = std::jthread([this, from](const std::stop_token& stop) { read(from, stop); });
}

void open_feed::read(feed_offsets from, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cep-feed");
  std::string failure;
  try {
    do {
      std::stop_source turn = begin_turn();
      const std::stop_callback end_turn(stop, [&] { turn.request_stop(); });
      reader_->resume_from(from);
      reader_->run(turn.get_token());
    } while (!stop.stop_requested() && open_successor(from));
  } catch (const std::exception& error) {
    failure = "cannot read " + plan_.name + ": " + error.what();
  }
  reader_.reset();
  queue_.finish(std::move(failure));
}

void open_feed::reopen(const feed_plan& successor) {
  const std::lock_guard lock(succession_mutex_);
  open_successor_ = successor.open;
  turn_.request_stop();
}

std::stop_source open_feed::begin_turn() {
  const std::lock_guard lock(succession_mutex_);
  turn_ = {};
  if (open_successor_) turn_.request_stop();
  return turn_;
}

/// False if there is none.
bool open_feed::open_successor(feed_offsets& from) {
  std::unique_lock lock(succession_mutex_);
  const auto open = std::exchange(open_successor_, nullptr);
  lock.unlock();
  if (!open) return false;
  reader_.reset();
  if (!plan_.is_replayable) queue_.add({feed_event_kind::reopened});
  for (auto& [split_id, offset] : queue_.latest_offsets()) from[split_id] = std::move(offset);
  reader_ = open(queue_);
  return true;
}

void open_feed::start_sampling() {
  start_reader();
  if (log_ && is_only_copy()) log_->start();
}

bool open_feed::wait_for_sample(duration timeout) {
  if (!log_) return queue_.wait_for_events(timeout);
  return log_->has_events() ||
         (log_->is_writing() ? log_->notices() : queue_).wait_for_events(timeout);
}

std::vector<feed_event> open_feed::take_sample() {
  if (log_ && (log_->is_writing() || log_->has_events())) return log_->take();
  std::vector<feed_event> events;
  queue_.take(events);
  std::copy_if(events.begin(), events.end(), std::back_inserter(sampled_),
               [](const feed_event& each) { return each.kind != feed_event_kind::warning; });
  return events;
}

void open_feed::start(std::function<void()> wake) {
  if (std::exchange(has_started_, true)) return;
  (log() != nullptr ? log_->notices() : queue_).set_wake(std::move(wake));
  queue_.put_back(std::move(sampled_));
  if (log_) {
    log_->rewind();
    log_->start();
  }
  start_reader();
}

bool open_feed::has_events() const {
  return !has_started_ || next_ < taken_.size() ||
         (log_ ? log_->has_events() : queue_.has_events());
}

feed_event* open_feed::next() {
  if (next_ == taken_.size() && has_events()) {
    taken_.clear();
    next_ = 0;
    if (log_) {
      taken_ = log_->take();
    } else {
      queue_.note_kept(queue_.take(taken_));
    }
  }
  return next_ < taken_.size() ? &taken_[next_++] : nullptr;
}

std::optional<log_cursor> open_feed::cursor() {
  return log_ ? std::optional(log_->cursor(taken_.size() - next_)) : std::nullopt;
}

void open_feed::commit(feed_offsets offsets, const std::optional<log_cursor>& cursor) {
  queue_.commit(std::move(offsets));
  if (cursor) log_->commit(cursor->group.bytes);
}

void open_feed::stop() {
  is_stopped_ = true;
  thread_.request_stop();
  queue_.lift_limit();
}

void open_feed::finish_log_if_stopped() {
  if (!is_stopped_ || !log_) return;
  if (thread_.joinable()) thread_.join();
  if (const std::string failure = log_->close(); !failure.empty()) throw run_error(failure);
}

}  // namespace cep
