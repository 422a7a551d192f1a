#include "apps/soccer/simulator/game.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace cep::soccer::simulator {
namespace {

constexpr std::int64_t lead_in_ps = 2 * second_ps;
constexpr std::int64_t steps_per_decision = 10;
constexpr double reaction_s = 0.25;

constexpr double path_interval_s = 0.1;
constexpr std::size_t path_points = 50;

constexpr double chasing_speed = 5.5;
constexpr double foot_reach_m = 0.65;
constexpr double foot_height_m = 0.6;
constexpr double hand_reach_m = 1.0;

constexpr std::array<vec3, 3> spare_ball_spots{{{-3.6, -35.1}, {-2.6, 36.3}, {54.6, -30.7}}};

/// Where the ball is set for a restart, given where it left the pitch.
vec3 spot_for(restart kind, vec3 exit) {
  const double side = exit.x > pitch::centre.x ? 1 : -1;
  const double end = exit.y > 0 ? 1 : -1;
  switch (kind) {
    case restart::throw_in: return pitch::confine(exit, 1) + vec3{side * 1.6, 0, 1.9};
    case restart::goal_kick: return pitch::goal(end) + vec3{side * 3, -end * 5, 0};
    case restart::corner: return pitch::confine(pitch::centre + vec3{side, end, 0} * 100, 0.5);
    case restart::kick_off: break;
  }
  return pitch::centre;
}

restart restart_after(vec3 exit, const player& last_player) {
  if (exit.x < 0 || exit.x > pitch::width) return restart::throw_in;
  const bool between_posts = std::abs(exit.x - pitch::goal(exit.y).x) < pitch::goal_half_width;
  if (between_posts && exit.z < pitch::bar_height) return restart::kick_off;
  return exit.y * last_player.attacks() > 0 ? restart::goal_kick : restart::corner;
}

}  // namespace

game::game(const half& period, dice luck, truth& record)
    : period_{period}, luck_{luck}, record_{record}, now_ps_{period.start_ps - lead_in_ps} {
  // A forward of the team that plays up the pitch kicks off, so each team starts one half.
  taker_ = period.team_a_attacks > 0 ? 15 : 16;
  for (std::size_t id = 0; id < players_.size(); ++id) {
    const double attacks = id % 2 == 1 ? period.team_a_attacks : -period.team_a_attacks;
    const vec3 place = kick_off_station(player{id, attacks, {}});
    players_[id] = player{id, attacks, id == taker_ ? pitch::centre + vec3{0, 0.4, 0} : place};
  }
  balls_.emplace_back(pitch::centre);
  for (std::size_t spare = 1; spare < period.balls; ++spare) {
    balls_.emplace_back(spare_ball_spots.at(spare - 1));
  }
}

void game::advance() {
  if (steps_++ % steps_per_decision == 0) steer();
  for (player& who : players_) {
    const double metres = who.advance();
    if (now_ps_ >= period_.start_ps) record_.distance_m[who.id()] += metres;
  }
  for (ball& each : balls_) each.advance(step_s);
  now_ps_ += step_ps;
  if (phase_ != phase::fetch || length(match_ball().velocity()) < 0.5) followed_ = played_;
  if (phase_ == phase::open_play) {
    play_on();
  } else {
    prepare_restart();
  }
}

// Running

void game::steer() {
  for (player& who : players_) hold_position(who);
  if (phase_ == phase::open_play) {
    contest_ball();
  } else {
    const vec3 behind = restart_spot_ + heading(pitch::centre, restart_spot_) * 0.35;
    players_[taker_].run_to(phase_ == phase::fetch ? played().position() : behind, 2.8);
  }
  for (player& who : players_) {
    for (const player& other : players_) {
      if (other.id() != who.id()) who.keep_away(other.position(), 1.1);
    }
  }
}

void game::hold_position(player& who) {
  const bool open = phase_ == phase::open_play;
  const vec3 focus = open ? played().position() : restart_spot_;
  if (!open && restart_ == restart::kick_off) {
    who.roam_around(kick_off_station(who), 2.5, now_s(), luck_);
  } else {
    who.roam_around(station(who, focus), who.is_keeper() ? 1.5 : 6, now_s(), luck_);
  }
  if (!who.is_keeper()) who.keep_away(focus, open ? 2.5 : 5);
}

// One player of each team goes for the ball. Whoever would come second closes down instead.
void game::contest_ball() {
  foresee_ball();
  player& sender = players_[last_player_];
  if (last_stroke_.purpose == intent::wall_pass) {
    sender.run_to(pitch::confine(sender.position() + vec3{0, 8 * sender.attacks(), 0}, 6), 6);
  }
  const interception own = last_stroke_.receiver != 0 ? intercept(players_[last_stroke_.receiver])
                                                      : first_to_ball(sender.attacks());
  if (last_stroke_.purpose != intent::shot) chase(own);

  const interception other = first_to_ball(-sender.attacks());
  player& opponent = players_[other.player_id];
  const bool reacted = to_seconds(now_ps_ - last_kick_.ts) > reaction_s;
  if (last_stroke_.purpose == intent::shot && length(played().velocity()) > 8) {
    // A keeper reads a shot from the run-up.
    guard_goal(players_[sender.id() % 2 == 1 ? 2 : 1]);
  } else if (other.in_s < own.in_s || last_stroke_.purpose == intent::shot) {
    if (reacted) chase(other);
  } else if (!opponent.is_keeper()) {
    opponent.run_to(own.point + heading(own.point, pitch::goal(sender.attacks())) * 2.2, 3.6);
    opponent.keep_away(played().position(), 1.6);
  }
}

void game::chase(const interception& target) {
  player& who = players_[target.player_id];
  const double needed = ground_distance(who.position(), target.point) / (target.in_s + 0.02);
  who.run_to(target.point, std::clamp(needed, 2.0, 7.5));
}

void game::guard_goal(player& keeper) {
  const vec3 way = unit(flat(played().velocity()));
  // He leaves a ball that is going wide.
  const vec3 goal = pitch::goal(-keeper.attacks());
  const double off_line = std::abs(dot(goal - played().position(), left_of(way)));
  if (off_line > pitch::goal_half_width * std::abs(way.y)) return;
  const double along = std::max(0.0, dot(keeper.position() - played().position(), way));
  const vec3 crossing = played().position() + way * along;
  keeper.run_to(crossing + flat(crossing - keeper.position()), 7);
}

void game::foresee_ball() {
  ball_path_.clear();
  ball future = played();
  while (ball_path_.size() < path_points && pitch::depth(future.position()) > -1) {
    for (int part = 0; part < 4; ++part) future.advance(path_interval_s / 4);
    ball_path_.push_back(future.position());
  }
}

game::interception game::intercept(const player& who) const {
  interception found{who.id(), who.position()};
  // He keeps on his present course until he has reacted.
  const vec3 start = who.position() + who.velocity() * reaction_s;
  for (std::size_t index = 0; index < ball_path_.size(); ++index) {
    const double in_s = static_cast<double>(index + 1) * path_interval_s;
    const double run_s = reaction_s + ground_distance(start, ball_path_[index]) / chasing_speed;
    found = {who.id(), ball_path_[index], std::max(in_s, run_s)};
    if (run_s <= in_s && ball_path_[index].z < foot_height_m) break;
  }
  return found;
}

game::interception game::first_to_ball(double attacks) const {
  interception first;
  for (const player& who : players_) {
    if (who.attacks() != attacks) continue;
    const interception found = intercept(who);
    if (who.is_keeper() && ground_distance(found.point, pitch::goal(-attacks)) > 11) continue;
    if (first.player_id == 0 || found.in_s < first.in_s) first = found;
  }
  return first;
}

// Open play

void game::play_on() {
  const vec3 position = played().position();
  if (pitch::depth(position) < 0) {
    const bool on_its_way_in =
        pitch::depth(position + played().velocity() * step_s) > pitch::depth(position);
    if (!on_its_way_in) award_restart();
    return;
  }
  for (const player& who : players_) {
    if (!reaches_ball(who)) continue;
    ball_player choices{players_, who, played(), luck_};
    strike(who, choices.play(last_stroke_.purpose, players_[last_player_]));
    return;
  }
}

bool game::reaches_ball(const player& who) {
  // A player needs a stride before he can play the ball again, and the others a moment to see it.
  if (who.is_referee() || to_seconds(now_ps_ - last_touch_ps_[who.id()]) < 0.5) return false;
  if (to_seconds(now_ps_ - last_kick_.ts) < 0.06) return false;
  const vec3 offset = played().position() - who.position();
  const bool saving = who.is_keeper() && last_stroke_.purpose == intent::shot;
  const double gap = length(flat(offset));
  if (gap > (saving ? hand_reach_m : foot_reach_m)) return false;
  if (offset.z > (saving ? pitch::bar_height : foot_height_m)) return false;
  // He lets it come as near as it will.
  return gap < 0.35 || dot(flat(offset), played().velocity() - who.velocity()) >= 0;
}

void game::strike(const player& who, const stroke& chosen) {
  const truth::kick kick{now_ps_, static_cast<int>(who.id())};
  const bool was_pass =
      last_stroke_.purpose == intent::pass || last_stroke_.purpose == intent::wall_pass;
  if (was_pass && who.id() != last_player_ && who.plays_with(players_[last_player_])) {
    record_.passes.push_back({last_kick_.ts, last_kick_.player_id, kick.ts, kick.player_id});
  }
  last_stroke_ = chosen;
  if (phase_ == phase::set && restart_ == restart::throw_in) {
    // A throw is made from outside the pitch, so it is no hit, and starts no pass.
    last_stroke_.purpose = intent::clearance;
  } else {
    record_.hits.push_back(kick);
  }
  if (chosen.purpose == intent::shot) record_.shots.push_back(kick);
  played().strike(chosen.velocity);
  last_kick_ = kick;
  last_touch_ps_[who.id()] = now_ps_;
  last_player_ = who.id();
}

// Restarts

void game::award_restart() {
  const vec3 exit = played().position();
  restart_ = restart_after(exit, players_[last_player_]);
  restart_spot_ = spot_for(restart_, exit);
  record_.balls_out.push_back({now_ps_, restart_});
  const double defenders = exit.y > 0 ? -1 : 1;
  choose_taker(restart_ == restart::kick_off ? defenders : -players_[last_player_].attacks());
  last_stroke_ = {};
  phase_ = phase::fetch;
  // A spare ball is used if it lies nearer to the spot than this one will when it stops.
  double nearest = ground_distance(exit + played().velocity() * 0.4, restart_spot_);
  const std::size_t gone = played_;
  for (std::size_t index = 0; index < balls_.size(); ++index) {
    const double gap = ground_distance(balls_[index].position(), restart_spot_);
    if (index == gone || gap >= nearest) continue;
    nearest = gap;
    played_ = index;
  }
}

void game::choose_taker(double attacks) {
  const auto walk = [&](const player& who) {
    const bool eligible =
        who.attacks() == attacks && who.is_keeper() == (restart_ == restart::goal_kick);
    return eligible ? ground_distance(who.position(), played().position()) : 1e9;
  };
  taker_ = std::min_element(players_.begin(), players_.end(), [&](const auto& a, const auto& b) {
             return walk(a) < walk(b);
           })->id();
}

void game::prepare_restart() {
  const player& taker = players_[taker_];
  if (phase_ == phase::fetch) {
    const bool at_hand = ground_distance(taker.position(), played().position()) < 0.5;
    if (at_hand && length(played().velocity()) < 1) phase_ = phase::carry;
  } else if (phase_ == phase::carry) {
    played().hold_at(taker.position() + taker.velocity() * 0.4 + up(1));
    if (ground_distance(taker.position(), restart_spot_) > 0.6) return;
    played().hold_at(restart_spot_);
    restart_due_s_ = now_s() + luck_.between(1.5, 3);
    phase_ = phase::set;
  } else if (now_s() >= restart_due_s_) {
    stroke chosen = ball_player{players_, taker, played(), luck_}.pass();
    if (restart_ == restart::throw_in) {
      const vec3 target = players_[chosen.receiver].position();
      chosen.velocity = heading(restart_spot_, pitch::confine(target, 6)) * 9 + up(1);
    }
    strike(taker, chosen);
    phase_ = phase::open_play;
  }
}

}  // namespace cep::soccer::simulator
