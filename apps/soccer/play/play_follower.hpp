// Tells what the contacts with the ball amount to: passes, shots, goals and possession.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "apps/soccer/play/stoppages.hpp"

namespace cep::soccer {

enum class set_piece : std::uint8_t {
  open_play,
  kick_off,
  throw_in,
  goal_kick,
  corner,
  free_kick,
  penalty
};
inline constexpr std::array<std::string_view, 7> set_piece_names = {
    "open_play", "kick_off", "throw_in", "goal_kick", "corner", "free_kick", "penalty"};

/// The ball as it leaves a player.
struct release {
  timestamp time;
  std::int64_t period = 0;
  player_place player;
  /// As frame::attacks.
  std::int64_t attacks = 1;
  ball_place ball;
  ball_velocity velocity;
  set_piece kind = set_piece::open_play;
  bool is_touch = false;
  /// It stopped a shot, so where the ball goes is no pass.
  bool is_block = false;
  /// In metres: the farthest that the ball has got from him.
  double separation = 0;

  auto fields() {
    return std::tie(time, period, player, attacks, ball, velocity, kind, is_touch, is_block,
                    separation);
  }
};

enum class shot_outcome : std::uint8_t { goal, stopped, missed, own_goal };

/// Is told of each event once it is certain.
class play_listener {
 public:
  virtual ~play_listener() = default;

  /// `next` is the player who had the ball next, if anyone did.
  virtual void on_pass(const release& from, point end, const std::optional<player_place>& next) = 0;
  virtual void on_attempt(const release& from, point end, shot_outcome outcome) = 0;
  virtual void on_turnover(const frame& seen, const player_place& loser,
                           const player_place& winner) = 0;
};

class play_follower {
 public:
  explicit play_follower(pitch_size pitch) : pitch_(pitch), stoppages_(pitch) {}

  void add(const moment& now, play_listener& out);
  void end_period(play_listener& out);

  bool is_in_play() const { return stoppages_.is_in_play(); }
  /// The player of the team in possession who was last on the ball. Nobody while it is dead.
  std::optional<player_place> holder(timestamp now) const;
  /// By side. It counts a ball in the goal at once, and takes that back if no kick-off follows.
  std::array<std::int64_t, 2> score() const;
  /// The last release, while the ball is on its way towards goal as a shot would be.
  const release* shot_in_flight() const;

  auto fields() {
    return std::tie(stoppages_, flight_, unsettled_, awaits_restart_, stopped_, restart_, holder_,
                    put_out_by_, challenger_, challenged_at_, home_attacks_, goals_);
  }

 private:
  /// A shot that an opponent has got to, and that may still go in.
  struct stopped_shot {
    release shot;
    point at;
    timestamp time;

    auto fields() { return std::tie(shot, at, time); }
  };

  void follow_stoppage(bool was_in_play, play_listener& out);
  void settle(const stoppage& ended, play_listener& out);
  void restart(const moment& now);
  void on_contact(const moment& now, const player_place& player, play_listener& out);
  void end_flight(const release& from, point end, const std::optional<player_place>& next,
                  play_listener& out) const;
  void report_stopped_shot(play_listener& out);
  void contest(const frame& seen, const player_place& player, play_listener& out);
  bool is_shot(const release& from) const;
  set_piece kind_of(const release& from) const;
  std::size_t scorers_at(std::int64_t end) const { return end == home_attacks_ ? 0 : 1; }

  pitch_size pitch_;
  stoppage_watch stoppages_;
  std::optional<release> flight_;
  /// The flight that the latest stoppage ended, until the restart shows what became of it.
  std::optional<release> unsettled_;
  bool awaits_restart_ = false;
  std::optional<stopped_shot> stopped_;
  /// Where play was restarted, until the ball has gone from there.
  std::optional<point> restart_;
  std::optional<player_place> holder_;
  /// Who had the ball before it left the pitch, until the restart shows whether he lost it.
  std::optional<player_place> put_out_by_;
  /// An opponent who has been on the ball, but has not won it yet.
  std::optional<player_place> challenger_;
  timestamp challenged_at_;
  std::int64_t home_attacks_ = 1;
  std::array<std::int64_t, 2> goals_{};
};

}  // namespace cep::soccer
