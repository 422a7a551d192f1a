// The ticks of a match whose periods are known only from its frames: each second of a period, and
// its end. Of the seconds in a gap between frames, only the first has one.
#pragma once

#include "apps/soccer/ticks.hpp"
#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

class frame_ticks {
 public:
  /// Goes on to a frame's time, and gives the tick that is due before the frame, if one is.
  std::optional<tick> advance(timestamp time) {
    if (start_ == end_of_time) start_ = last_ = time;
    const tick due = next();
    last_ = time;
    return due.time <= time ? std::optional(due) : std::nullopt;
  }

  tick next() const {
    const auto whole = std::chrono::floor<std::chrono::seconds>(last_ - start_);
    const timestamp time = start_ + whole + std::chrono::seconds(1);
    return {.time = time,
            .until = time,
            .ts = in_picos(time),
            .second = seconds_before_ + whole.count(),
            .second_start = start_ + whole,
            .ends_second = true,
            .half_start = start_,
            .half_start_ts = in_picos(start_)};
  }

  /// The period's last tick, which reports up to its last frame.
  tick close() {
    tick last = next();
    last.time = last_ + duration(1);
    last.until = last_;
    last.ts = in_picos(last_);
    last.closes = true;
    seconds_before_ = last.second + 1;
    start_ = end_of_time;
    return last;
  }

  auto fields() { return std::tie(start_, last_, seconds_before_); }

 private:
  timestamp start_ = end_of_time;
  timestamp last_;
  std::int64_t seconds_before_ = 0;
};

}  // namespace cep::soccer
