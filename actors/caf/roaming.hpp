// Lets the actors on either side of a file's parsers run on the thread that has sent them
// something. A chunk is then read, parsed and numbered by one core, and its text never passes
// between caches.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "libcep/flow/placement.hpp"

namespace cep {

/// Whether the actor reads files for several parsers, or orders their rows, in a run where the user
/// has named no thread.
bool may_roam(const wiring& actors, const placement& threads, actor_id id);

/// What the threads that run one such actor share.
class roamer {
 public:
  /// It works off all that it has, so that it is not left in one thread's queue when another
  /// wants it; but for no longer than this.
  static constexpr std::chrono::microseconds longest_turn{300};

  /// Waits for the thread that is running it, if one is.
  [[nodiscard]] std::unique_lock<std::mutex> begin_turn();
  void note_work(duration length) {
    is_quick_.store(length < longest_turn, std::memory_order_relaxed);
  }
  /// If not, as when it inflates a file, it stays on its own thread and keeps no other waiting.
  bool is_quick() const { return is_quick_.load(std::memory_order_relaxed); }

 private:
  std::mutex turn_;
  std::atomic<bool> is_quick_ = true;
};

}  // namespace cep
