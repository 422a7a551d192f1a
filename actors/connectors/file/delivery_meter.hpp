// How many of a sink's bytes, or rows, have left it, so that a checkpoint can wait for those before
// it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "libcep/diagnostics/error.hpp"

namespace cep {

/// A sink has not delivered what a checkpoint was waiting for.
class undelivered : public run_error {
 public:
  undelivered() : run_error("a sink has not delivered its rows") {}
};

/// Any thread may call any member.
class delivery_meter {
 public:
  void add(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    delivered_ += bytes;
    changed_.notify_all();
  }

  /// Nothing more will be delivered.
  void end() {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    changed_.notify_all();
  }

  /// Waits until so many have been delivered in all, or throws undelivered.
  void await(std::uint64_t bytes) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return delivered_ >= bytes || has_ended_; });
    if (delivered_ < bytes) throw undelivered();
  }

  /// The same, but it returns false once nothing has been delivered for so long.
  bool await_while_moving(std::uint64_t bytes, std::chrono::nanoseconds silence) {
    std::unique_lock lock(mutex_);
    while (delivered_ < bytes) {
      if (has_ended_) throw undelivered();
      const auto has_news = [&, before = delivered_] { return delivered_ > before || has_ended_; };
      if (!changed_.wait_for(lock, silence, has_news)) return false;
    }
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t delivered_ = 0;
  bool has_ended_ = false;
};

}  // namespace cep
