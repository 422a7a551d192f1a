// A stage together with what its context's callbacks point at, so that it can outlive its actor.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// Passes a stage's calls on to whichever actor hosts it now.
class stage_line {
 public:
  void connect(std::function<void()> wake) {
    const std::lock_guard lock(mutex_);
    wake_ = std::move(wake);
  }

  /// A call between two actors may be dropped, since an actor begins by asking its stage.
  void wake() {
    const std::lock_guard lock(mutex_);
    if (wake_) wake_();
  }

  /// See stage_context::progress.
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0;

  /// What made the stage. One that is handed over may refer to it, and outlives its graph.
  decltype(stage_plan::make) maker;

 private:
  std::mutex mutex_;
  std::function<void()> wake_;
};

struct stage_kit {
  std::shared_ptr<stage_line> line = std::make_shared<stage_line>();
  std::unique_ptr<stage> made;
};

}  // namespace cep
