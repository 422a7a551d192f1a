#include "apps/soccer/play/play_follower.hpp"

#include <algorithm>
#include <utility>

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

/// A ball that is still within reach so soon after a touch was released by that touch.
constexpr duration follow_through = 500ms;
constexpr duration time_to_win = 500ms;
/// A shot that goes in so soon after an opponent's touch is still the shooter's.
constexpr duration deflection_time = 3s;
/// A restart may be taken so long before the ball counts as in play.
constexpr duration early_restart = 1500ms;

/// In metres and m/s.
constexpr double least_pass_speed = 3;
constexpr double least_pass_length = 3;
constexpr double least_separation = 2;
constexpr double shooting_range = 35;
constexpr double close_range = 12;
constexpr double least_shot_speed = 10;
constexpr double least_close_shot_speed = 5;
constexpr double seconds_to_goal = 2;
constexpr double wide_of_post = 3;
constexpr double restart_radius = 2.5;
constexpr double penalty_distance = 11;

}  // namespace

void play_follower::add(const moment& now, play_listener& out) {
  const frame& seen = now.seen;
  home_attacks_ = seen.home_attacks;
  const bool was_in_play_before_gap = is_in_play();
  stoppages_.cross_any_gap(seen);
  follow_stoppage(was_in_play_before_gap, out);
  const bool was_in_play = is_in_play();
  stoppages_.add(now);
  follow_stoppage(was_in_play, out);
  if (is_in_play() && !was_in_play) restart(now);
  if (put_out_by_ && holder_) {
    if (put_out_by_->side != holder_->side) out.on_turnover(seen, *put_out_by_, *holder_);
    put_out_by_.reset();
  }
  if (is_in_play() && stopped_ && seen.time > stopped_->time + deflection_time) {
    report_stopped_shot(out);
  }
  if (!seen.ball) return;
  if (flight_) {
    const auto him = std::ranges::find(seen.players, flight_->player.id, &player_place::id);
    const point from = him == seen.players.end() ? flight_->player.at : him->at;
    flight_->separation = std::max(flight_->separation, norm(seen.ball->at - from));
    if (seen.time <= flight_->time + follow_through && !flight_->is_touch && now.after &&
        now.after->speed() > flight_->velocity.speed()) {
      flight_->velocity = *now.after;
    }
  }
  if (now.contact) on_contact(now, *now.contact, out);
  if (restart_ && norm(seen.ball->at - *restart_) > 2 * restart_radius) restart_.reset();
}

void play_follower::end_period(play_listener& out) {
  const bool was_in_play = is_in_play();
  stoppages_.finish();
  follow_stoppage(was_in_play, out);
  stoppages_ = stoppage_watch(pitch_);
  flight_.reset();
  restart_.reset();
  put_out_by_.reset();
}

void play_follower::follow_stoppage(bool was_in_play, play_listener& out) {
  if (was_in_play && !is_in_play()) {
    unsettled_ = std::exchange(flight_, std::nullopt);
    awaits_restart_ = true;
    put_out_by_ = std::exchange(holder_, std::nullopt);
    challenger_.reset();
  }
  const auto& latest = stoppages_.latest();
  if (awaits_restart_ && latest && latest->is_settled) settle(*latest, out);
}

void play_follower::settle(const stoppage& ended, play_listener& out) {
  awaits_restart_ = false;
  const auto last = std::exchange(unsettled_, std::nullopt);
  const point end = ended.place.at;
  const bool was_shot = ended.goal_at != 0 || stopped_ || (last && is_shot(*last));
  if (was_shot || !ended.has_left) put_out_by_.reset();
  if (ended.goal_at == 0) {
    report_stopped_shot(out);
    if (last && is_shot(*last)) {
      out.on_attempt(*last, end, ended.has_left ? shot_outcome::missed : shot_outcome::stopped);
    } else if (last) {
      end_flight(*last, end, std::nullopt, out);
    }
    return;
  }
  const std::size_t scorers = scorers_at(ended.goal_at);
  ++goals_[scorers];
  if (stopped_ && stopped_->shot.player.side == scorers) {
    out.on_attempt(stopped_->shot, end, shot_outcome::goal);
    stopped_.reset();
  } else if (last) {
    const bool is_own = last->player.side != scorers;
    out.on_attempt(*last, end, is_own ? shot_outcome::own_goal : shot_outcome::goal);
  }
  report_stopped_shot(out);
}

void play_follower::restart(const moment& now) {
  const frame& seen = now.seen;
  if (!seen.ball) return;
  if (flight_ && flight_->time < seen.time - early_restart) flight_.reset();
  // A period's first frames may be from the middle of play.
  if (!stoppages_.latest() && norm(seen.ball->at) > restart_radius) return;
  restart_ = flight_ ? flight_->ball.at : seen.ball->at;
  if (flight_) {
    flight_->kind = kind_of(*flight_);
    holder_ = flight_->player;
  } else if (const auto taker = nearest_player(seen, restart_radius); taker && now.after) {
    flight_ = {seen.time, seen.period, *taker, seen.attacks(taker->side), *seen.ball, *now.after};
    flight_->kind = kind_of(*flight_);
    holder_ = taker;
  }
}

void play_follower::on_contact(const moment& now, const player_place& player, play_listener& out) {
  const frame& seen = now.seen;
  if (!seen.ball) return;
  release next{seen.time,  seen.period,
               player,     seen.attacks(player.side),
               *seen.ball, now.after.value_or(ball_velocity{})};
  next.is_touch = now.is_touch;
  if (is_in_play()) contest(seen, player, out);
  if (flight_ && flight_->player.id == player.id) {
    const bool has_just_gone = flight_->is_touch && seen.time <= flight_->time + follow_through &&
                               norm(flight_->velocity.ground) >= least_pass_speed;
    if (has_just_gone && !now.is_touch) return;
  } else if (flight_ && is_in_play()) {
    if (stopped_ && stopped_->shot.player.side == player.side) report_stopped_shot(out);
    next.is_block = flight_->player.side != player.side && is_shot(*flight_);
    if (next.is_block) {
      report_stopped_shot(out);
      stopped_ = {*flight_, seen.ball->at, seen.time};
    } else {
      end_flight(*flight_, seen.ball->at, player, out);
    }
  }
  next.kind = kind_of(next);
  flight_ = next;
}

void play_follower::end_flight(const release& from, point end,
                               const std::optional<player_place>& next, play_listener& out) const {
  if (!from.is_block && norm(from.velocity.ground) >= least_pass_speed &&
      norm(end - from.ball.at) >= least_pass_length && from.separation >= least_separation) {
    out.on_pass(from, end, next);
  }
}

void play_follower::report_stopped_shot(play_listener& out) {
  if (stopped_) out.on_attempt(stopped_->shot, stopped_->at, shot_outcome::stopped);
  stopped_.reset();
}

// A team wins the ball by staying on it, or by getting it to a second player.
void play_follower::contest(const frame& seen, const player_place& player, play_listener& out) {
  if (holder_ && holder_->side != player.side) {
    if (!challenger_) std::tie(challenger_, challenged_at_) = std::pair(player, seen.time);
    const player_place first = challenger_.value_or(player);
    if (first.id == player.id && seen.time < challenged_at_ + time_to_win) return;
    out.on_turnover(seen, *holder_, first);
  }
  holder_ = player;
  challenger_.reset();
}

bool play_follower::is_shot(const release& from) const {
  const point goal{static_cast<double>(from.attacks) * pitch_.length / 2, 0};
  const point ahead = goal - from.ball.at;
  const point velocity = from.velocity.ground;
  const double least_speed = norm(ahead) <= close_range ? least_close_shot_speed : least_shot_speed;
  if (norm(ahead) > shooting_range || norm(velocity) < least_speed || velocity.x * goal.x <= 0 ||
      from.kind == set_piece::throw_in || from.kind == set_piece::corner) {
    return false;
  }
  const double seconds = ahead.x / velocity.x;
  return seconds <= seconds_to_goal &&
         std::abs(from.ball.at.y + velocity.y * seconds) <= half_goal_width + wide_of_post;
}

set_piece play_follower::kind_of(const release& from) const {
  const point at = from.ball.at;
  if (!restart_ || norm(at - *restart_) > restart_radius) return set_piece::open_play;
  const double to_goal_line = pitch_.length / 2 - at.x * static_cast<double>(from.attacks);
  const bool is_at_side = std::abs(at.y) > pitch_.width / 2 - restart_radius;
  const auto& last = stoppages_.latest();
  if (norm(at) < restart_radius) return set_piece::kick_off;
  if (is_at_side) return to_goal_line < restart_radius ? set_piece::corner : set_piece::throw_in;
  if (norm({to_goal_line - penalty_distance, at.y}) < 1) return set_piece::penalty;
  const bool is_at_own_goal = to_goal_line > pitch_.length - penalty_distance;
  return is_at_own_goal && last && last->has_left ? set_piece::goal_kick : set_piece::free_kick;
}

std::optional<player_place> play_follower::holder(timestamp now) const {
  return stoppages_.sees_ball(now) ? holder_ : std::nullopt;
}

std::array<std::int64_t, 2> play_follower::score() const {
  std::array<std::int64_t, 2> goals = goals_;
  const auto& latest = stoppages_.latest();
  if (awaits_restart_ && latest && latest->goal_at != 0) ++goals[scorers_at(latest->goal_at)];
  return goals;
}

const release* play_follower::shot_in_flight() const {
  return is_in_play() && flight_ && flight_->is_touch && is_shot(*flight_) ? &*flight_ : nullptr;
}

}  // namespace cep::soccer
