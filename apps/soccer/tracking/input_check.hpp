// Tells optical tracking that cannot be analysed, so that it gets a message and no figures.
#pragma once

#include <array>
#include <cstdint>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

/// Both calls throw run_error with the cause.
class input_check {
 public:
  explicit input_check(pitch_size pitch) : pitch_(pitch) {}

  /// Each frame of a period, and its time since the one before if there is one.
  void add(const frame& seen, std::optional<duration> step);
  void finish() const;

  auto fields() { return std::tie(frames_, slow_frames_, balls_, places_, outside_, low_, high_); }

 private:
  void check_units() const;

  pitch_size pitch_;
  std::uint64_t frames_ = 0;
  std::uint64_t slow_frames_ = 0;
  std::uint64_t balls_ = 0;
  /// By side.
  std::array<std::uint64_t, 2> places_{};
  /// Players' places far off the pitch, and the bounds of all.
  std::uint64_t outside_ = 0;
  point low_{1e300, 1e300};
  point high_{-1e300, -1e300};
};

}  // namespace cep::soccer
