// Notices input that can be analysed, but whose figures should not be believed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

class doubt_watch {
 public:
  /// Each smooth frame.
  void add(const frame& seen);

  std::uint64_t frames() const { return frames_; }
  /// Each names its cause. `may_have_wrong_rate` is for frames whose times came from the user.
  std::vector<std::string> doubts(bool may_have_wrong_rate) const;

  auto fields() { return std::tie(frames_, balls_, live_, live_balls_, speeds_, runs_, dashes_); }

 private:
  /// Frames: all, those with a ball, those in which it is not called dead, and those that are both.
  std::uint64_t frames_ = 0;
  std::uint64_t balls_ = 0;
  std::uint64_t live_ = 0;
  std::uint64_t live_balls_ = 0;
  /// Players' speeds in those last frames: all, those of a run, and those that few ever reach.
  std::uint64_t speeds_ = 0;
  std::uint64_t runs_ = 0;
  std::uint64_t dashes_ = 0;
};

}  // namespace cep::soccer
