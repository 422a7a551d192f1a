// Paces the attempts to reach a peer, and tells the user once when it is lost and once when it is
// back.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>

#include "libcep/data/time.hpp"

namespace cep {

/// Sleeps, and says whether it did so without being asked to stop.
bool pause_for(duration length, const std::stop_token& stop);

class back_off {
 public:
  back_off(std::string peer, std::function<void(const std::string&)> warn)
      : peer_(std::move(peer)), warn_(std::move(warn)) {}

  void failed(const std::string& cause);
  void succeeded();
  /// Waits twice as long as the last time, up to a few seconds. False if it was asked to stop.
  bool pause(const std::stop_token& stop);

  /// Why the latest attempt failed; empty if it did not.
  const std::string& cause() const { return cause_; }

 private:
  static constexpr duration shortest = std::chrono::milliseconds(50);
  static constexpr duration longest = std::chrono::seconds(5);

  std::string peer_;
  std::function<void(const std::string&)> warn_;
  std::string cause_;
  duration next_ = shortest;
};

}  // namespace cep
