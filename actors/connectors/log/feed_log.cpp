#include "actors/connectors/log/feed_log.hpp"

#include <algorithm>
#include <iterator>
#include <system_error>
#include <utility>

#include <pthread.h>

#include "actors/connectors/file/output_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/checkpoint_settings.hpp"

namespace cep {
namespace {

constexpr std::uint64_t max_segment_bytes = std::uint64_t{16} << 20U;
constexpr std::uint64_t max_read_ahead_bytes = std::uint64_t{8} << 20U;

}  // namespace

feed_log::feed_log(feed_log_rules rules, const std::optional<log_cursor>& saved,
                   event_queue& arrivals)
    : rules_(std::move(rules)), arrivals_(arrivals) {
  open_folder();
  if (const std::size_t torn = folder_->torn_bytes(); torn > 0) {
    notices_.warn("the feed log " + output_name(rules_.folder) + " ended in " +
                  counted(torn, "byte") + " of an unfinished write, which is cut off");
  }
  recover(saved);
  rewind();
  recovered_end_ = folder_->end();
  read_to_ = needed_from_ = opened_at_.group.bytes;
  for (std::uint64_t position = opened_at_.group.bytes; position < folder_->end();) {
    for (feed_event& each : folder_->read(position)) {
      if (!each.offset.empty()) recovered_offsets_[each.split] = std::move(each.offset);
    }
  }
  apply_limits();
}

void feed_log::open_folder() {
  folder_.emplace(rules_.folder, rules_.input, std::min(max_segment_bytes, rules_.max_bytes / 8));
}

void feed_log::recover(const std::optional<log_cursor>& saved) {
  if (saved && saved->group.log == folder_->id()) {
    opened_at_ = *saved;
    checkpoints_ = {saved->group.bytes};
  } else {
    // One that no checkpoint knows of was begun since the newest, and all of it is to be read.
    const bool is_stale = folder_->is_in_a_checkpoint() ||
                          (folder_->input() != 0 && folder_->input() != rules_.input);
    if (is_stale || (folder_->end() == 0 && folder_->input() != rules_.input)) set_aside();
    opened_at_ = {{folder_->id(), 0}};
    if (saved && rules_.input == 0) {
      notices_.warn("the checkpoint's feed log is not in " + output_name(rules_.folder) +
                    ", so any rows that it got after the checkpoint are missing");
    }
  }
  const std::uint64_t position = opened_at_.group.bytes;
  if (position < folder_->begin()) {
    throw feed_log_error(rules_.folder, "it no longer reaches back to the checkpoint");
  }
  if (position + (opened_at_.events > 0 ? 1 : 0) > folder_->end()) {
    throw feed_log_error(rules_.folder, "it is damaged: it ends before the checkpoint");
  }
}

void feed_log::set_aside() {
  const std::filesystem::path old = rules_.folder.string() + ".old";
  std::error_code problem;
  std::filesystem::remove_all(old, problem);
  std::filesystem::rename(rules_.folder, old, problem);
  if (problem) throw feed_log_error(rules_.folder, problem.message());
  if (folder_->end() > 0) {
    notices_.warn("the feed log of an earlier source of this name is not read, and is now " +
                  output_name(old));
  }
  open_folder();
}

void feed_log::start() {
  if (!is_writing()) writer_ = std::jthread(std::bind_front(&feed_log::write_until, this));
}

std::string feed_log::close() {
  writer_.request_stop();
  if (is_writing()) writer_.join();
  return failure_;
}

void feed_log::write_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cep-feed-log");
  block_write_signals();
  try {
    while (arrivals_.wait_for_events(stop)) write_group();
  } catch (const std::exception& problem) {
    failure_ = problem.what();
    arrivals_.refuse();
    notices_.finish(failure_);
  }
}

/// Whatever comes during one sync makes the next group.
void feed_log::write_group() {
  std::vector<feed_event> events;
  const std::uint64_t taken = arrivals_.take(events);
  const auto notices = std::stable_partition(events.begin(), events.end(), std::not_fn(is_notice));
  if (notices != events.begin())
    folder_->append({std::move_iterator(events.begin()), std::move_iterator(notices)});
  apply_limits();
  arrivals_.note_kept(taken);
  std::for_each(notices, events.end(), [&](feed_event& each) { notices_.add(std::move(each)); });
  if (!notices_.has_events()) notices_.add({feed_event_kind::offset});
}

void feed_log::apply_limits() {
  const std::lock_guard lock(limits_mutex_);
  const std::uint64_t end = folder_->end();
  const bool is_full = end - needed_from_ >= rules_.max_bytes;
  if (is_full && !std::exchange(has_warned_of_limit_, true)) {
    notices_.warn("the feed log " + output_name(rules_.folder) +
                  " has reached checkpoints.max_log_bytes, so the feed waits for a checkpoint");
  }
  arrivals_.push_back_on_reader(is_full ||
                                (rules_.input_can_wait && end - read_to_ >= max_read_ahead_bytes));
  // What only older checkpoints need gives way to new rows.
  if (end - folder_->begin() > rules_.max_bytes &&
      folder_->trim(std::min<std::uint64_t>(needed_from_, end - rules_.max_bytes + 1)) &&
      rules_.retain > duration(0) && !std::exchange(has_warned_of_retention_, true)) {
    notices_.warn(
        "the feed log " + output_name(rules_.folder) +
        " holds less than checkpoints.retain asks, as checkpoints.max_log_bytes is reached");
  }
}

bool feed_log::has_events() const {
  return end_ || notices_.has_events() || next_.group.bytes < folder_->end();
}

std::vector<feed_event> feed_log::take() {
  std::vector<feed_event> events;
  if (notices_.has_events()) notices_.take(events);
  for (const feed_event& each : events) {
    if (each.kind == feed_event_kind::finished && !end_) end_ = each;
  }
  std::erase_if(events, [](const auto& each) { return each.kind != feed_event_kind::warning; });
  taken_to_ = {};
  if (!events.empty()) return events;
  if (next_.group.bytes == folder_->end()) return end_ ? std::vector{*end_} : events;
  taken_to_.group = next_.group;
  events = folder_->read(next_.group.bytes);
  taken_to_.events = events.size();
  const auto handled = std::min<std::size_t>(std::exchange(next_.events, 0), events.size());
  events.erase(events.begin(), events.begin() + static_cast<std::ptrdiff_t>(handled));
  read_to_ = next_.group.bytes;
  if (rules_.input_can_wait) apply_limits();
  return events;
}

log_cursor feed_log::cursor(std::size_t unhandled) const {
  if (unhandled == 0 || taken_to_.events == 0) return next_;
  return {taken_to_.group, taken_to_.events - unhandled};
}

void feed_log::commit(std::uint64_t position) {
  folder_->note_checkpoint();
  // A checkpoint that is the same as the one before is not stored, and so pushes none out.
  if (checkpoints_.empty() || checkpoints_.back() != position) checkpoints_.push_back(position);
  if (checkpoints_.size() > kept_checkpoints) checkpoints_.pop_front();
  if (checkpoints_.size() == kept_checkpoints) {
    const bool retains = rules_.retain > duration(0);
    folder_->trim(std::min(checkpoints_.front(),
                           retains ? folder_->last_entered_before(rules_.retain) : position));
  }
  needed_from_ = position;
  apply_limits();
}

}  // namespace cep
