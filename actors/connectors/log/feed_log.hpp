// Stands between a feed's queue and its stage in a run with checkpoints. A thread writes what the
// queue gets, and the stage sees only what is on the disk, so it sees the same after a crash.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/log/log_folder.hpp"

namespace cep {

struct feed_log_rules {
  std::filesystem::path folder;
  std::uint64_t max_bytes = 0;
  /// See segment_head.
  std::uint64_t input = 0;
  /// For how long what no checkpoint needs is kept.
  duration retain{0};
  /// Whether the input is a better place for a backlog than the log is.
  bool input_can_wait = false;
};

/// How far a stage has read: to a group, and so many events into it.
struct log_cursor {
  log_position group;
  std::uint64_t events = 0;
};

/// It is used by one thread at a time, and throws run_error.
class feed_log {
 public:
  /// `saved` is what a checkpoint holds, if anything. The queue must outlive this.
  feed_log(feed_log_rules rules, const std::optional<log_cursor>& saved, event_queue& arrivals);
  /// Writes what the queue still holds.
  ~feed_log() { close(); }
  feed_log(const feed_log&) = delete;
  feed_log& operator=(const feed_log&) = delete;

  log_folder& folder() { return *folder_; }
  /// The last offsets of the events that it was opened with, and that the checkpoint lacks.
  const feed_offsets& recovered_offsets() const { return recovered_offsets_; }

  /// Begins to write, unless it has.
  void start();
  bool is_writing() const { return writer_.joinable(); }
  /// Waits until the queue's events are written, and writes no more. Gives why that failed, if so.
  std::string close();

  /// It has an event whenever has_events comes to hold. Only this class may take from it.
  event_queue& notices() { return notices_; }
  bool has_events() const;
  /// Gives any warnings, or else the next group, or else the feed's end; nothing if none has come.
  std::vector<feed_event> take();
  /// Where the stage stands if it has left so many of the events that it took last.
  log_cursor cursor(std::size_t unhandled) const;
  /// Whether all that it held when it was opened has been taken.
  bool is_recovered() const { return next_.group.bytes >= recovered_end_; }
  /// Goes back to where it was opened.
  void rewind() { next_ = opened_at_; }

  /// A checkpoint with a cursor in this group has been committed.
  void commit(std::uint64_t position);

 private:
  void open_folder();
  void set_aside();
  void recover(const std::optional<log_cursor>& saved);
  void write_until(const std::stop_token& stop);
  void write_group();
  void apply_limits();

  feed_log_rules rules_;
  event_queue& arrivals_;
  event_queue notices_;
  std::optional<log_folder> folder_;
  feed_offsets recovered_offsets_;

  log_cursor opened_at_;
  std::uint64_t recovered_end_ = 0;
  /// Where the next take begins, and where the last group ended.
  log_cursor next_;
  log_cursor taken_to_;
  std::optional<feed_event> end_;
  /// The positions of the newest checkpoints, oldest first.
  std::deque<std::uint64_t> checkpoints_;

  std::mutex limits_mutex_;
  std::atomic<std::uint64_t> read_to_ = 0;
  std::atomic<std::uint64_t> needed_from_ = 0;
  bool has_warned_of_limit_ = false;
  bool has_warned_of_retention_ = false;

  std::string failure_;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread writer_;
};

}  // namespace cep
