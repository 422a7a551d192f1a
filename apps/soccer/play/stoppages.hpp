// Decides when the ball is dead: by the input's word if it gives one, and otherwise by the lines, a
// ball that lies still, and the restarts.
#pragma once

#include <cstdint>
#include <optional>

#include "apps/soccer/play/contacts.hpp"

namespace cep::soccer {

struct ball_sighting {
  timestamp time;
  ball_place place;

  auto fields() { return std::tie(time, place); }
};

struct stoppage {
  timestamp time;
  /// Where the ball left, or was last seen.
  ball_place place;
  bool has_left = false;
  /// The end, 1 or -1 by its x, at which the ball went into the goal; or 0. Until the stoppage is
  /// settled, the restart may change it.
  std::int64_t goal_at = 0;
  bool is_settled = false;
  /// Long balls between players since, which show that a restart was missed.
  std::int64_t long_balls = 0;

  auto fields() { return std::tie(time, place, has_left, goal_at, is_settled, long_balls); }
};

/// Follows one period.
class stoppage_watch {
 public:
  explicit stoppage_watch(pitch_size pitch) : pitch_(pitch) {}

  /// Comes before each `add`. A long gap between frames is a stoppage, since many exports leave
  /// out the frames in which the ball is dead.
  void cross_any_gap(const frame& next);
  void add(const moment& now);
  /// The period is over, so what seems to have happened stands.
  void finish();

  bool is_in_play() const { return is_in_play_; }
  /// The one that goes on, or else the last. At the start of a period there is none.
  const std::optional<stoppage>& latest() const { return latest_; }
  /// Whether the ball is in sight, or has only just gone out of it.
  bool sees_ball(timestamp now) const;

  auto fields() {
    return std::tie(is_in_play_, last_frame_, latest_, last_ball_, crossing_, rest_, rested_,
                    last_velocity_, has_heights_, last_contact_, status_);
  }

 private:
  void follow_ball(const moment& now);
  void watch_play(const moment& now);
  void stop(timestamp time);
  void break_off();
  void take_crossing(stoppage& current) const;
  bool is_restart(const moment& now, stoppage& current);
  bool is_throw_in(const moment& now) const;
  void settle(stoppage& current, std::optional<point> restart, timestamp now) const;
  bool is_goal_line(point at) const;

  pitch_size pitch_;
  bool is_in_play_ = false;
  timestamp last_frame_ = start_of_time;
  std::optional<stoppage> latest_;
  /// The ball: where it was last, where it left the pitch if it is still outside, and
  /// where it has lain since.
  std::optional<ball_sighting> last_ball_;
  std::optional<ball_sighting> crossing_;
  ball_sighting rest_;
  /// When and where it was last known to be lying still.
  ball_sighting rested_{start_of_time};
  point last_velocity_;
  bool has_heights_ = false;
  std::optional<player_place> last_contact_;
  ball_status status_ = ball_status::unknown;
};

}  // namespace cep::soccer
