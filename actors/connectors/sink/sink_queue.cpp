#include "actors/connectors/sink/sink_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <pthread.h>

#include "actors/connectors/sink/feed_sink.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

/// A longer queue would not make a peer that works any faster.
constexpr std::size_t max_flowing_bytes = std::size_t{8} << 20U;
/// Rows are gathered into payloads of about this size, which any broker or web server takes.
constexpr std::size_t payload_bytes = std::size_t{256} << 10U;
constexpr duration timeout_after_stop = 2s;
constexpr duration reload_timeout = 1s;
constexpr duration longest_hold = 10s;
/// How long a checkpoint waits for a peer that takes nothing, and has not failed either.
constexpr int most_silent_seconds = 5;

}  // namespace

void sink_queue::progress::await_or_drop_checkpoint(std::uint64_t count) {
  for (int seconds = 1; !rows.await_while_moving(count, 1s); ++seconds) {
    if (!is_behind && seconds < most_silent_seconds) continue;
    is_behind = true;
    has_dropped_checkpoint = true;
    throw undelivered();
  }
}

template <class Step>
void sink_queue::change(const Step& step) {
  const std::lock_guard lock(mutex_);
  step();
  update_state();
  changed_.notify_all();
}

sink_queue::sink_queue(sending_rules rules, const stage_context& context)
    : rules_(std::move(rules)),
      is_checkpointed_(context.options.checkpointed),
      wake_(context.wake),
      warn_(context.warn),
      link_(make_link()),
      client_(rules_.peer.open(link_)) {}

sink_queue::~sink_queue() {
  give_up_.request_stop();
  progress_->rows.end();
}

/// A client whose library retries by itself throws nothing, so only its link shows an outage.
back_off sink_queue::make_link() {
  return {rules_.peer.name, [this](const std::string& line) {
            change([&] { progress_->is_behind = !queue_.empty(); });
            wake_();
            warn_(line);
          }};
}

void sink_queue::hold() {
  change([&] { is_held_ = true; });
}

void sink_queue::release() {
  change([&] { is_held_ = false; });
}

void sink_queue::start() {
  sender_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "cep-send");
    const output_state outcome = outcome_of_sending(give_up_.get_token());
    if (is_redirecting_) return;
    change([&] { state_ = outcome; });
    progress_->rows.end();
    wake_();
  });
}

void sink_queue::redirect(const sending_rules& rules) {
  if (rules.digest == rules_.digest || watcher_.joinable()) return;
  const bool has_started = sender_.joinable();
  if (has_started) end_sender();
  if (state_ == output_state::failed) return;
  if (const std::uint64_t rows = rows_left(); rows > 0) {
    warn_(fmt::format("rows that {} has not taken go to {}: {} in all", rules_.peer.name,
                      rules.peer.name, rows));
  }
  client_.reset();
  change([&] { rules_ = rules; });
  link_ = make_link();
  try {
    client_ = rules_.peer.open(link_);
  } catch (const user_error& error) {
    failure_ = "cannot deliver to " + rules_.peer.name + ": " + error.problems().front().message;
    state_ = output_state::failed;
    return;
  }
  if (has_started) start();
}

void sink_queue::add(queued_rows& rows) {
  const std::lock_guard lock(mutex_);
  // With nothing queued the sender is asleep, and a quiet feed is spared waking it.
  if (queue_.empty() && client_) rows.pass_bytes(client_->deliver_at_once(rows.rest()));
  if (rows.rows_left() > 0) enqueue(rows);
}

void sink_queue::enqueue(const queued_rows& rows) {
  if (queue_.empty()) last_progress_ = steady::now();
  queued_bytes_ += rows.rest().text.size();
  queued_row_count_ += rows.rows_left();
  rows_ever_queued_ += rows.rows_left();
  // The sender reads the first payload without the lock, so that one is never added to.
  const std::size_t fixed = queue_.empty() ? 0 : 1;
  for (payload rest = rows.rest(); !rest.text.empty();) {
    if (queue_.size() <= fixed || queue_.back().form != rows.form ||
        queue_.back().text.size() >= payload_bytes) {
      queue_.push_back(
          {.form = rows.form, .first_number = number_of(rest), .settled = rows.settled});
    }
    if (!rows.addresses.empty()) queue_.back().addresses.push_back(address_of(rest));
    queue_.back().add_row(rest.take_row());
  }
  update_state();
  changed_.notify_all();
}

/// Says whether the sink can take rows again.
bool sink_queue::update_state() {
  if (state_ != output_state::ready && state_ != output_state::busy) return false;
  const std::size_t limit = progress_->is_behind
                                ? rules_.max_backlog_bytes
                                : std::min(rules_.max_backlog_bytes, max_flowing_bytes);
  const bool was_busy = state_ == output_state::busy;
  // Room is made for many rows before any is taken again.
  const std::size_t margin = was_busy ? std::min(limit, max_flowing_bytes) / 2 : 0;
  const bool is_busy = is_held_ || is_closing_ || queued_bytes_ >= limit - margin;
  state_ = is_busy ? output_state::busy : output_state::ready;
  return was_busy && !is_busy;
}

void sink_queue::close() {
  change([&] {
    is_closing_ = true;
    is_held_ = false;
  });
  start_watching();
}

void sink_queue::hurry() {
  change([&] { rules_.timeout = std::min(rules_.timeout, timeout_after_stop); });
  start_watching();
}

std::uint64_t sink_queue::abandon() {
  give_up_.request_stop();
  if (sender_.joinable()) sender_.join();
  return rows_left();
}

/// A row that is refused after the barrier would be in neither the checkpoint nor its results.
bool sink_queue::saves_backlog() const {
  return is_checkpointed_ && (progress_->is_behind || is_held_ || rules_.skips_refused);
}

bool sink_queue::save(encoder& entry, state_writer& out) {
  const std::lock_guard lock(mutex_);
  progress_->has_dropped_checkpoint = false;
  write_list(entry, refusals_, [](encoder& to, const refusal& each) {
    to.write(each.number);
    to.write_text(each.reason);
    to.write_text(each.message);
  });
  if (saves_backlog()) {
    write_list(entry, queue_, write_queued_rows);
    return !queue_.empty();
  }
  entry.write_count(0);
  out.before_commit([shared = progress_, count = rows_ever_queued_, may_drop = is_checkpointed_] {
    may_drop ? shared->await_or_drop_checkpoint(count) : shared->rows.await(count);
  });
  return false;
}

void sink_queue::load(decoder& entry, const format_list& formats) {
  const std::lock_guard lock(mutex_);
  refusals_ = read_list(entry, [](decoder& in) {
    return refusal{in.read<std::uint64_t>(), read_string(in), read_string(in)};
  });
  has_refusals_ = !refusals_.empty();
  for (std::size_t left = entry.read_count(); left > 0; --left) {
    progress_->is_behind = true;
    enqueue(read_queued_rows(entry, formats));
  }
}

std::uint64_t sink_queue::rows_left() const {
  const std::lock_guard lock(mutex_);
  return queued_row_count_;
}

std::uint64_t sink_queue::backlog_rows() const {
  const std::lock_guard lock(mutex_);
  return saves_backlog() ? queued_row_count_ : 0;
}

std::uint64_t sink_queue::lost_rows() const {
  return state_ == output_state::failed && !is_checkpointed_ ? rows_left() : 0;
}

std::vector<refusal> sink_queue::take_refusals() {
  const std::lock_guard lock(mutex_);
  has_refusals_ = false;
  return std::exchange(refusals_, {});
}

output_state sink_queue::outcome_of_sending(const std::stop_token& stop) {
  std::string cause;
  try {
    while (queued_rows* next = next_rows(stop)) send(*next, stop);
    if (!stop.stop_requested() && client_->finish(stop)) return output_state::closed;
    cause = link_.cause().empty() ? "it takes no more" : link_.cause();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  const std::lock_guard lock(mutex_);
  const std::uint64_t rows = queued_row_count_;
  failure_ =
      fmt::format("cannot deliver to {}: {}{}; {}", rules_.peer.name, cause,
                  stop.stop_requested() ? "; gave up after " + to_string(rules_.timeout) : "",
                  rows == 0 ? "the last rows may be lost"
                            : fmt::format("at least {} {} not delivered", counted(rows, "row"),
                                          rows == 1 ? "was" : "were"));
  return output_state::failed;
}

/// Null at the end.
queued_rows* sink_queue::next_rows(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_news = [this] { return is_held_ || is_closing_ || !queue_.empty(); };
  while (changed_.wait(lock, stop, has_news) && is_held_) {
    if (changed_.wait_for(lock, stop, longest_hold, [this] { return !is_held_; })) continue;
    lock.unlock();
    release();
    wake_();
    lock.lock();
  }
  return queue_.empty() || stop.stop_requested() ? nullptr : &queue_.front();
}

void sink_queue::send(queued_rows& next, const std::stop_token& stop) {
  try {
    const std::size_t bytes = client_->deliver(next.rest(), stop);
    if (bytes == 0) return;
    link_.succeeded();
    note_progress(next, bytes);
  } catch (const refused_row& refused) {
    if (!rules_.skips_refused) throw;
    note_progress(next, next.rest().take_row().size(), refused.what());
  } catch (const peer_error& error) {
    if (!stop.stop_requested()) link_.failed(error.what());
    link_.pause(stop);
  }
}

void sink_queue::note_progress(queued_rows& sent, std::size_t bytes, const char* refused_for) {
  std::unique_lock lock(mutex_);
  if (refused_for != nullptr) {
    payload row = sent.rest();
    refusals_.push_back({number_of(row), refused_for, std::string(row.take_message())});
    has_refusals_ = true;
  }
  last_progress_ = steady::now();
  const std::size_t rows = sent.pass_bytes(bytes);
  queued_bytes_ -= bytes;
  queued_row_count_ -= rows;
  progress_->rows.add(rows);
  if (sent.rows_left() == 0) queue_.pop_front();
  if (queue_.empty()) progress_->is_behind = false;
  changed_.notify_all();
  const bool has_news = update_state() || refused_for != nullptr;
  lock.unlock();
  if (has_news) wake_();
}

void sink_queue::end_sender() {
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, reload_timeout, [this] { return queue_.empty(); });
  }
  is_redirecting_ = true;
  give_up_.request_stop();
  sender_.join();
  is_redirecting_ = false;
  give_up_ = {};
}

/// From now on the sender is stopped if it delivers nothing for the whole timeout.
void sink_queue::start_watching() {
  if (watcher_.joinable()) return;
  change([&] { last_progress_ = steady::now(); });
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    if (await_silence(stop)) give_up_.request_stop();
  });
}

bool sink_queue::await_silence(const std::stop_token& stop) {
  while (pause_for(10ms, stop)) {
    const std::lock_guard lock(mutex_);
    const auto now = steady::now();
    if (queue_.empty() && !is_closing_) last_progress_ = now;
    if (now - last_progress_ >= rules_.timeout) return true;
  }
  return false;
}

}  // namespace cep
