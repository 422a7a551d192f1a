// One named thread that runs the actors placed on it, in place of CAF's scheduler.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include <caf/execution_unit.hpp>
#include <caf/resumable.hpp>

#include "actors/caf/envelope.hpp"
#include "actors/sockets/socket_borrower.hpp"
#include "libcep/flow/placement.hpp"

namespace cep {

class thread_group final : public caf::execution_unit {
 public:
  thread_group(caf::actor_system& system, thread_plan plan);
  ~thread_group() override { close(); }

  /// Jobs wait until this is called.
  void start();
  /// Runs the jobs that are left, and ends the thread.
  void close();

  /// Any thread may call it. It takes over the caller's reference to the job.
  void exec_later(caf::resumable* job) override;

  /// As exec_later, on the group's own thread, for a job that has had its turn and has more to do.
  /// It waits for those that were woken by a message, so that a batch is carried downstream while
  /// it is still in the cache.
  void exec_after_others(caf::resumable* job) { yielded_.push_back(job); }

  /// Sends a message to one of the group's actors, from any thread. The handle outlives the group.
  ///
  /// Another group leaves it as a letter, which this thread puts into the mailbox. Mailboxes and
  /// their elements so stay in one core's cache, and a burst of messages crosses as one array.
  void deliver(const caf::actor& receiver, flow_message message);

  /// On the group's own thread: calls `request` once the thread has run out of work. Credit that is
  /// returned this way sends shared work to the threads that have time for it. Returned at once, it
  /// would go round in whatever split it began with.
  void in_spare_time(std::function<void()> request);

 private:
  static constexpr std::size_t cache_line_bytes = 64;

  struct letter {
    const caf::actor* receiver;
    flow_message message;
  };

  /// What the thread waits on: the condition, or its borrowed sockets.
  enum class sleep_kind : std::uint8_t { none, on_condition, on_sockets };

  void announce(std::unique_lock<std::mutex> lock);
  void serve();
  caf::resumable* next_job();
  void spin_for_news();
  bool collect_news(bool wait);
  void sleep(std::unique_lock<std::mutex>& lock);

  thread_plan plan_;
  std::thread thread_;
  socket_borrower sockets_;

  // Touched by the group's own thread alone.
  std::deque<caf::resumable*> woken_;
  std::deque<caf::resumable*> yielded_;
  std::size_t woken_in_a_row_ = 0;
  std::vector<letter> opened_;
  std::vector<std::function<void()>> held_requests_;
  std::chrono::steady_clock::time_point held_since_;
  /// The last wake-up, moved forward to charge for the spinning since.
  std::chrono::steady_clock::time_point busy_since_ = std::chrono::steady_clock::now();

  alignas(cache_line_bytes) std::mutex mutex_;
  std::vector<letter> letters_;
  std::vector<caf::resumable*> posted_;
  sleep_kind sleeping_ = sleep_kind::none;
  bool closing_ = false;
  /// Lets the thread look for news without taking the lock.
  std::atomic<bool> has_news_ = false;
  std::condition_variable posted_or_closing_;
};

}  // namespace cep
