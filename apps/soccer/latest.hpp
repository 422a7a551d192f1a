// Where other threads find the state of the sink that runs now.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace cep::soccer {

template <class State>
class latest {
 public:
  void show(std::shared_ptr<State> state) {
    const std::lock_guard lock(mutex_);
    shown_ = std::move(state);
  }

  /// Null until a sink has been made.
  std::shared_ptr<State> shown() const {
    const std::lock_guard lock(mutex_);
    return shown_;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<State> shown_;
};

}  // namespace cep::soccer
