// A thread that does tasks one at a time, each no sooner than it is due.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <pthread.h>

namespace cep {

class worker {
 public:
  explicit worker(const char* name)
      : thread_([this, name] {
          pthread_setname_np(pthread_self(), name);
          serve();
        }) {}
  ~worker() { close(); }
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;

  /// Any thread may call it. The task must not throw.
  void post(std::function<void()> task, std::chrono::nanoseconds delay = {}) {
    const std::lock_guard lock(mutex_);
    tasks_.emplace(clock::now() + std::min<std::chrono::nanoseconds>(delay, longest_delay),
                   std::move(task));
    changed_.notify_one();
  }

  /// Waits for the task that is under way. No other is begun.
  void close() {
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
      changed_.notify_one();
    }
    if (thread_.joinable()) thread_.join();
  }

 private:
  using clock = std::chrono::steady_clock;

  /// Any longer could overflow the clock.
  static constexpr std::chrono::years longest_delay{100};

  void serve() {
    std::unique_lock lock(mutex_);
    while (!is_closed_) {
      if (tasks_.empty()) {
        changed_.wait(lock);
      } else if (const clock::time_point due = tasks_.begin()->first; due > clock::now()) {
        changed_.wait_until(lock, due);
      } else {
        std::function<void()> task = std::move(tasks_.extract(tasks_.begin()).mapped());
        lock.unlock();
        std::exchange(task, nullptr)();
        lock.lock();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<clock::time_point, std::function<void()>> tasks_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace cep
