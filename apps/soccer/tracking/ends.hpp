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
    // A clip may show only the players near one goal, and the other end then says little.
    std::array<double, 2> depths{};
    for (const player_place& each : seen.players) {
      depths = {std::max(depths[0], -each.at.x), std::max(depths[1], each.at.x)};
    }
    const auto [low, high] = leads(seen);
    evidence_ += depths[0] * std::clamp(low, -clear_lead, clear_lead) +
                 depths[1] * std::clamp(high, -clear_lead, clear_lead);
    const int now = clear_direction(seen);
    if (settled_ == 0) settled_ = now;
    if (now == 0 || now == settled_) agreed_at_ = seen.time;
  }

  /// As frame::home_attacks, by all the frames so far.
  std::int64_t home_attacks() const { return evidence_ < 0 ? -1 : 1; }

  /// Whether the teams stand the other way round in this frame, and for how long they have.
  bool are_changed(const frame& seen) const { return clear_direction(seen) * settled_ < 0; }
  duration changed_for(const frame& seen) const { return seen.time - agreed_at_; }

  /// Whether they stand as for a kick-off the other way round.
  bool kick_off_from_other_ends(const frame& seen) const {
    constexpr double metres = 2;
    const auto is_in_other_half = [&](const player_place& each) {
      return each.at.x * (each.side == 0 ? settled_ : -settled_) > -metres;
    };
    return seen.ball && norm(seen.ball->at) < metres &&
           std::ranges::all_of(seen.players, is_in_other_half);
  }

  auto fields() { return std::tie(evidence_, settled_, agreed_at_); }

 private:
  /// In metres.
  static constexpr double clear_lead = 5;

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
    const auto [low, high] = leads(seen);
    return std::min(low, high) > clear_lead ? 1 : std::max(low, high) < -clear_lead ? -1 : 0;
  }

  double evidence_ = 0;
  int settled_ = 0;
  timestamp agreed_at_;
};

}  // namespace cep::soccer
