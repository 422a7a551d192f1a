// How the coordinator learns that a look-up table has been edited, and has a feed wait for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "actors/connectors/delivery_check.hpp"
#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// While it is closed, a feed gives what its log held when the run resumed, and nothing newer. Any
/// thread may call any member.
class recovery_gate {
 public:
  bool is_closed() const { return is_closed_; }
  void set_closed(bool is_closed) {
    const std::lock_guard lock(mutex_);
    is_closed_ = is_closed;
    for (const auto& each : wakes_) each.second();
  }

  /// Whether the feed has given all of that.
  bool is_reached() const { return is_reached_; }
  void note_reached() { is_reached_ = true; }

  /// For the feed's stage, which takes it back before it is destroyed.
  void set_wake(const stage* owner, std::function<void()> wake) {
    const std::lock_guard lock(mutex_);
    wakes_[owner] = std::move(wake);
  }
  void clear_wake(const stage* owner) {
    const std::lock_guard lock(mutex_);
    wakes_.erase(owner);
  }

 private:
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_reached_ = false;
  std::mutex mutex_;
  /// After a lost node, the new stage may be made before the old one is gone.
  std::map<const stage*, std::function<void()>> wakes_;
};

/// The stage_plan::make of a built-in source's first stage. The rest is of use only on its host.
struct source_hooks {
  std::function<std::unique_ptr<stage>(const stage_context&)> make;
  /// For an input that can be read again after an edit: it differs if its rows do. Throws
  /// user_error if the input cannot be read now.
  std::function<std::uint64_t(const std::stop_token&)> version;
  /// For a feed or a pipe with a log.
  std::shared_ptr<recovery_gate> gate;

  std::unique_ptr<stage> operator()(const stage_context& context) const { return make(context); }
};

/// Null if it has none.
inline const source_hooks* hooks_of(const stage_plan& plan) {
  const auto* outer = plan.make.target<awaiting_delivery>();
  return (outer != nullptr ? outer->make : plan.make).target<source_hooks>();
}

}  // namespace cep
