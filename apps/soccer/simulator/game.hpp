// One half of a match, step by step: who runs where, who reaches the ball, and the restarts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "apps/soccer/simulator/tactics.hpp"
#include "apps/soccer/simulator/truth.hpp"
#include "apps/soccer/simulator/venue.hpp"

namespace cep::soccer::simulator {

class game {
 public:
  /// The teams are lined up a few seconds before the half starts. What happens is added to
  /// `record`.
  game(const half& period, dice luck, truth& record);

  std::int64_t now_ps() const { return now_ps_; }
  const squad& players() const { return players_; }
  const std::vector<ball>& balls() const { return balls_; }

  /// The ball that is in play, or that play will restart with.
  const ball& match_ball() const { return balls_[followed_]; }

  /// Moves on by `step_ps`.
  void advance();

 private:
  /// A dead ball is fetched, carried to its spot and set down, and then play goes on.
  enum class phase { open_play, fetch, carry, set };

  /// Where and how soon a player can be at the ball.
  struct interception {
    std::size_t player_id = 0;
    vec3 point;
    double in_s = 1e9;
  };

  double now_s() const { return to_seconds(now_ps_ - period_.start_ps); }
  ball& played() { return balls_[played_]; }

  void steer();
  void hold_position(player& who);
  void contest_ball();
  void chase(const interception& target);
  void guard_goal(player& keeper);
  void foresee_ball();
  interception intercept(const player& who) const;
  interception first_to_ball(double attacks) const;

  void play_on();
  bool reaches_ball(const player& who);
  void strike(const player& who, const stroke& chosen);

  void award_restart();
  void choose_taker(double attacks);
  void prepare_restart();

  half period_;
  dice luck_;
  truth& record_;
  std::int64_t now_ps_;
  std::int64_t steps_ = 0;
  squad players_;
  std::vector<ball> balls_;
  std::size_t played_ = 0;
  /// The same, except that a ball that has gone out is followed until it stops.
  std::size_t followed_ = 0;
  /// Where the ball will be, at equal intervals from now.
  std::vector<vec3> ball_path_;

  stroke last_stroke_;
  truth::kick last_kick_;
  std::size_t last_player_ = 0;
  std::array<std::int64_t, player_count> last_touch_ps_{};

  phase phase_ = phase::set;
  restart restart_ = restart::kick_off;
  vec3 restart_spot_ = pitch::centre;
  std::size_t taker_ = 0;
  double restart_due_s_ = 0.4;
};

}  // namespace cep::soccer::simulator
