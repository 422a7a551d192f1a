// Works out which way the teams play. Whatever else happens, each team's last man is behind the
// other's foremost.
#pragma once

#include <algorithm>
#include <array>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

/// Follows one period.
class ends_watch {
 public:
  void add(const frame& seen) {
    const auto [low, high] = leads(seen);
    evidence_ += low + high;
    const int now = clear_direction(seen);
    if (settled_ == 0) settled_ = now;
    if (now == 0 || now == settled_) agreed_at_ = seen.time;
  }

  /// As frame::home_attacks, by all the frames so far.
  std::int64_t home_attacks() const { return evidence_ < 0 ? -1 : 1; }

  /// Whether the teams stand the other way round in this frame, and for how long they have.
  bool are_changed(const frame& seen) const { return clear_direction(seen) * settled_ < 0; }
  duration changed_for(const frame& seen) const { return seen.time - agreed_at_; }

  auto fields() { return std::tie(evidence_, settled_, agreed_at_); }

 private:
  /// How much further towards high x the away team's lowest and highest players are than home's.
  static std::array<double, 2> leads(const frame& seen) {
    std::array<double, 2> low{unmeasured, unmeasured};
    std::array<double, 2> high = low;
    for (const player_place& each : seen.players) {
      if (!(low[each.side] < each.at.x)) low[each.side] = each.at.x;
      if (!(high[each.side] > each.at.x)) high[each.side] = each.at.x;
    }
    if (std::isnan(low[0] + low[1])) return {0, 0};
    return {low[1] - low[0], high[1] - high[0]};
  }

  /// 0 unless both ends show it.
  static int clear_direction(const frame& seen) {
    constexpr double metres = 5;
    const auto [low, high] = leads(seen);
    return std::min(low, high) > metres ? 1 : std::max(low, high) < -metres ? -1 : 0;
  }

  double evidence_ = 0;
  int settled_ = 0;
  timestamp agreed_at_;
};

}  // namespace cep::soccer
