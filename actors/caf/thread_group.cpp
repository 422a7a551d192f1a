#include "actors/caf/thread_group.hpp"

#include <algorithm>
#include <utility>

#include <caf/actor_system.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <pthread.h>

#include "actors/coordinator/cores.hpp"

namespace cep {
namespace {

/// Two actors that keep waking each other would otherwise starve one that has yielded.
constexpr std::size_t max_woken_in_a_row = 128;
constexpr std::chrono::microseconds longest_spin(100);
/// If every thread is always busy, the work that they share must still be done.
constexpr std::chrono::milliseconds longest_hold(50);
constexpr std::size_t messages_per_turn = 256;
constexpr std::size_t max_thread_name_bytes = 15;

thread_local const thread_group* current_group = nullptr;

/// The unit that jobs are resumed with. CAF schedules the receiver of a message on its sender's
/// unit, which would pull actors that belong to no group onto this thread.
class detour final : public caf::execution_unit {
 public:
  using execution_unit::execution_unit;
  void exec_later(caf::resumable* job) override { system().scheduler().enqueue(job); }
};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

thread_group::thread_group(caf::actor_system& system, thread_plan plan)
    : execution_unit(&system), plan_(std::move(plan)) {}

void thread_group::close() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  announce(std::move(lock));
  if (thread_.joinable()) {
    thread_.join();
  } else {
    serve();
  }
}

void thread_group::start() {
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), plan_.name.substr(0, max_thread_name_bytes).c_str());
    if (plan_.core) pin_to_core(*plan_.core);
    serve();
  });
}

void thread_group::exec_later(caf::resumable* job) {
  if (current_group == this) return woken_.push_back(job);
  std::unique_lock lock(mutex_);
  posted_.push_back(job);
  announce(std::move(lock));
}

void thread_group::deliver(const caf::actor& receiver, flow_message message) {
  if (current_group == this || current_group == nullptr) {
    return tell(receiver, flow_envelope{std::move(message)});
  }
  std::unique_lock lock(mutex_);
  letters_.push_back({&receiver, std::move(message)});
  announce(std::move(lock));
}

void thread_group::announce(std::unique_lock<std::mutex> lock) {
  has_news_.store(true, std::memory_order_release);
  const sleep_kind slept = std::exchange(sleeping_, sleep_kind::none);
  lock.unlock();
  if (slept == sleep_kind::on_condition) posted_or_closing_.notify_one();
  if (slept == sleep_kind::on_sockets) sockets_.interrupt();
}

void thread_group::in_spare_time(std::function<void()> request) {
  // An actor that has a thread to itself takes time from no other.
  if (plan_.actors.size() == 1) return request();
  if (held_requests_.empty()) held_since_ = std::chrono::steady_clock::now();
  held_requests_.push_back(std::move(request));
}

void thread_group::serve() {
  const thread_group* const outer = std::exchange(current_group, this);
  detour context(&system());
  sockets_.begin();
  while (caf::resumable* job = next_job()) {
    if (job->resume(&context, messages_per_turn) == caf::resumable::resume_later) {
      exec_after_others(job);
    } else {
      intrusive_ptr_release(job);
    }
  }
  sockets_.end();
  current_group = outer;
}

caf::resumable* thread_group::next_job() {
  sockets_.give_back_if_busy();
  if (has_news_.load(std::memory_order_acquire)) collect_news(false);
  if (!held_requests_.empty() && ((woken_.empty() && yielded_.empty()) ||
                                  std::chrono::steady_clock::now() - held_since_ > longest_hold)) {
    for (const auto& request : held_requests_) request();
    held_requests_.clear();
  }
  while (woken_.empty() && yielded_.empty()) {
    if (!collect_news(true)) return nullptr;
  }
  const bool take_woken =
      yielded_.empty() || (!woken_.empty() && ++woken_in_a_row_ < max_woken_in_a_row);
  if (!take_woken) woken_in_a_row_ = 0;
  auto& queue = take_woken ? woken_ : yielded_;
  caf::resumable* job = queue.front();
  queue.pop_front();
  return job;
}

/// A sleep and the call that ends it cost more than a short wait for another busy thread. So even a
/// thread that sleeps spins first, for a part of the time that it has just worked. On a quiet feed
/// it has worked too little for that.
void thread_group::spin_for_news() {
  const auto idle_since = std::chrono::steady_clock::now();
  const duration worked = idle_since - busy_since_;
  if (plan_.wait == wait_mode::sleep && worked < longest_spin) return;
  const auto until = idle_since + std::min<duration>(worked / 2, longest_spin);
  while (!has_news_.load(std::memory_order_acquire) && woken_.empty()) {
    if (plan_.wait == wait_mode::sleep && std::chrono::steady_clock::now() >= until) return;
    sockets_.read(false);
    // The news may have to come from a thread that is waiting for this core.
    plan_.wait == wait_mode::sleep ? std::this_thread::yield() : relax();
  }
  busy_since_ += 3 * (std::chrono::steady_clock::now() - idle_since);
}

/// False if the group is closing and has nothing left to do.
bool thread_group::collect_news(bool wait) {
  if (wait) {
    sockets_.borrow();
    spin_for_news();
  }
  std::unique_lock lock(mutex_);
  while (wait && posted_.empty() && letters_.empty() && woken_.empty()) {
    if (closing_) return false;
    sleep(lock);
  }
  woken_.insert(woken_.end(), posted_.begin(), posted_.end());
  posted_.clear();
  letters_.swap(opened_);
  has_news_.store(closing_, std::memory_order_relaxed);
  lock.unlock();
  for (letter& each : opened_) tell(*each.receiver, flow_envelope{std::move(each.message)});
  opened_.clear();
  return true;
}

void thread_group::sleep(std::unique_lock<std::mutex>& lock) {
  if (sockets_.has_any()) {
    sleeping_ = sleep_kind::on_sockets;
    lock.unlock();
    sockets_.read(true);
    lock.lock();
  } else {
    sleeping_ = sleep_kind::on_condition;
    posted_or_closing_.wait(lock);
  }
  sleeping_ = sleep_kind::none;
  busy_since_ = std::chrono::steady_clock::now();
}

}  // namespace cep
