// Waits on a thread of its own, for input or for a time to pass, so that a stage never has to.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "actors/connectors/file/input_file.hpp"
#include "libcep/data/time.hpp"

namespace cep {

class waiter {
 public:
  /// `wake` is called, from the thread, whenever a wait has ended.
  explicit waiter(std::function<void()> wake);
  ~waiter();
  waiter(const waiter&) = delete;
  waiter& operator=(const waiter&) = delete;

  /// Begins to wait until the file, if there is one, can be read, or the time has passed.
  void start(const input_file* file, std::optional<duration> timeout);
  bool is_waiting() const { return is_waiting_; }
  /// Whether the latest wait ran out of time. It says so only once.
  bool take_timeout() { return timed_out_.exchange(false); }

  /// Ends this wait and every later one.
  void interrupt() const;

 private:
  void run();

  std::function<void()> wake_;
  int interrupt_;
  const input_file* file_ = nullptr;
  std::optional<duration> timeout_;
  std::atomic<bool> is_waiting_ = false;
  std::atomic<bool> timed_out_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_done_ = false;
  /// Started at the first wait: a file that is in memory needs none.
  std::thread thread_;
};

}  // namespace cep
