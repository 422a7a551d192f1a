// Finds who plays the ball, from its path and the players' places alone.
#pragma once

#include <deque>
#include <optional>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

struct ball_velocity {
  /// In m/s. `rise` is 0 if heights are not known.
  point ground;
  double rise = 0;

  auto fields() { return std::tie(ground, rise); }
  double speed() const { return std::sqrt(dot(ground, ground) + rise * rise); }
};

/// A frame, with what the ball does in it.
struct moment {
  frame seen;
  /// Just before and just after, as far as the ball was seen then.
  std::optional<ball_velocity> before;
  std::optional<ball_velocity> after;
  /// The ball is there after it had been missing, or at the start.
  bool has_appeared = false;
  /// The player who is on the ball: by a touch, or else by having it under control.
  std::optional<player_place> contact;
  bool is_touch = false;

  auto fields() { return std::tie(seen, before, after, has_appeared, contact, is_touch); }
};

/// The player who is nearest to the ball on the ground, if one is within so many metres.
std::optional<player_place> nearest_player(const frame& seen, double reach);

/// Follows one period.
class contact_finder {
 public:
  void add(frame seen);
  /// The next moment, once enough frames have followed it or `is_last` says that none will.
  std::optional<moment> next(bool is_last);

  auto fields() {
    return std::tie(window_, measured_, next_, ball_seen_, last_velocity_, near_, near_since_);
  }

 private:
  void measure(std::size_t index);
  std::optional<ball_velocity> velocity(std::size_t index, int direction) const;
  bool is_sharpest_change(std::size_t index) const;
  void find_contact(moment& now, bool has_changed);

  std::deque<moment> window_;
  /// These index the window: the first that has no velocities yet, and the first not given out.
  std::size_t measured_ = 0;
  std::size_t next_ = 0;
  timestamp ball_seen_ = start_of_time;
  /// Up to the last measured frame that had a ball.
  std::optional<ball_velocity> last_velocity_;
  /// The player whom the ball is staying with.
  std::optional<std::size_t> near_;
  timestamp near_since_;
};

}  // namespace cep::soccer
