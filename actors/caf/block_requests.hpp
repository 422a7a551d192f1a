// Lets a checkpoint's thread ask a generation's actors for the blocks of their state logs. It may
// outlive them.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "actors/caf/stage_actor.hpp"
#include "libcep/flow/saving/entry_block.hpp"

namespace cep {

class block_requests : public std::enable_shared_from_this<block_requests> {
 public:
  /// For the log at this place in what the actor has just saved.
  block_source source_for(const actor_seat& seat, std::size_t log) {
    return [self = shared_from_this(), seat = &seat, log](std::size_t /*index*/) {
      const std::optional<std::string> block = self->ask(seat, log);
      // Here, it takes no time from the rows.
      return block ? std::optional(compress_block(*block)) : std::nullopt;
    };
  }

  /// Before the actors end. Whoever waits, or asks later, gets nothing.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  struct answer {
    bool has_come = false;
    std::optional<std::string> block;
  };

  std::optional<std::string> ask(const actor_seat* seat, std::size_t log) {
    std::unique_lock lock(mutex_);
    if (is_closed_) return std::nullopt;
    const auto awaited = std::make_shared<answer>();
    seat->ask([self = shared_from_this(), awaited, log](runner& logic) {
      std::optional<std::string> block = logic.next_block(log);
      const std::lock_guard answering(self->mutex_);
      *awaited = {true, std::move(block)};
      self->changed_.notify_all();
    });
    changed_.wait(lock, [&] { return awaited->has_come || is_closed_; });
    return std::move(awaited->block);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_closed_ = false;
};

}  // namespace cep
