// Changes the files of a series on a thread of its own, in the order that it is told to. It keeps
// no file open, so there may be any number of them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "actors/connectors/file/delivery_meter.hpp"
#include "libcep/operators/sink/sink_stage.hpp"

namespace cep {

struct file_change {
  std::string path;
  /// The file is cut to this length, and the bytes are added.
  std::uint64_t offset = 0;
  std::string bytes;
  /// If not 0, the file is then put on the disk, with the names in so many folders above it.
  std::size_t synced_folders = 0;
  bool removes = false;
  /// If set, it is done in place of all that.
  std::function<void()> task;
};

class series_writer {
 public:
  explicit series_writer(std::function<void()> wake);
  /// What is queued is still written.
  ~series_writer() { close(); }
  series_writer(const series_writer&) = delete;
  series_writer& operator=(const series_writer&) = delete;

  /// In any state.
  void add(file_change change);
  void close();
  /// Gives what waits until the changes so far have been made, or throws undelivered.
  std::function<void()> waiter() const;

  output_state state() const { return state_; }
  const std::string& failure() const { return failure_; }

 private:
  output_state outcome_of_changes();
  /// False at the end.
  bool take(file_change& next);

  std::function<void()> wake_;
  std::shared_ptr<delivery_meter> meter_ = std::make_shared<delivery_meter>();
  std::uint64_t ever_added_ = 0;
  std::atomic<output_state> state_ = output_state::ready;
  /// Set before the state becomes `failed`.
  std::string failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<file_change> queue_;
  std::size_t queued_bytes_ = 0;
  bool is_closing_ = false;

  /// Last, so that it ends before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace cep
