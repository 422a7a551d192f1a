#include "apps/soccer/play/stoppages.hpp"

#include <algorithm>
#include <utility>

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

/// A ball is out once it is so many metres beyond a line, or has stayed wholly beyond it.
constexpr double clearly_out = 0.5;
constexpr double ball_radius = 0.11;
constexpr duration stays_out = 300ms;
/// A provider may call the ball dead just before it crosses.
constexpr duration early_whistle = 1s;

constexpr duration out_of_sight = 1s;
constexpr duration ball_lost = 3s;
/// It lies still while it stays within so many metres. It is dead if it does with nobody near.
constexpr double rest_radius = 0.4;
constexpr duration set_down = 700ms;
constexpr duration abandoned = 3s;
constexpr double attended_within = 2;

/// In m/s and metres.
constexpr double restart_speed = 4;
constexpr double centre_spot_radius = 3;
constexpr double centre_circle_radius = 10;
constexpr double long_ball = 8;
constexpr std::int64_t long_balls_of_play = 3;
/// A ball that died so near a goal went in, if a kick-off follows after a celebration.
constexpr double goal_area = 20;
constexpr duration celebration = 10s;
/// A ball this far inside the frame of the goal is in, however play goes on.
constexpr double well_inside = 0.3;
/// Tracking that has never had the ball so high has no heights, whatever it writes for them.
constexpr double off_the_ground = 0.5;
/// No goal kick is taken from so near the goal line.
constexpr double goal_mouth = 1.5;
/// The frames may break off so many seconds before the ball crosses a line.
constexpr double last_flight = 0.1;

std::int64_t end_of(point at) { return at.x < 0 ? -1 : 1; }

}  // namespace

bool stoppage_watch::sees_ball(timestamp now) const {
  return last_ball_ && last_ball_->time >= now - out_of_sight;
}

bool stoppage_watch::is_goal_line(point at) const {
  return std::abs(at.x) - pitch_.length / 2 > std::abs(at.y) - pitch_.width / 2;
}

void stoppage_watch::add(const moment& now) {
  const frame& seen = now.seen;
  follow_ball(now);
  const bool is_called_alive = seen.status == ball_status::alive && status_ != ball_status::alive;
  const bool is_resumed = seen.status == ball_status::unknown && status_ == ball_status::dead;
  if (is_in_play_) {
    watch_play(now);
  } else if (!latest_) {
    is_in_play_ = seen.status != ball_status::dead && seen.ball;
  } else {
    stoppage& current = *latest_;
    if (!current.has_left && seen.time <= current.time + early_whistle) take_crossing(current);
    // The word that play goes on waits for a ball, whose place tells the kind of restart.
    if ((is_called_alive || is_resumed) && !seen.ball) return;
    if (is_called_alive || is_resumed ||
        (seen.status != ball_status::dead && is_restart(now, current))) {
      settle(current, seen.ball ? std::optional(seen.ball->at) : std::nullopt, seen.time);
      is_in_play_ = true;
      crossing_.reset();
      rest_.time = seen.time;
    }
  }
  if (now.contact) last_contact_ = now.contact;
  status_ = seen.status;
}

void stoppage_watch::follow_ball(const moment& now) {
  if (!now.seen.ball) return;
  const ball_sighting ball{now.seen.time, *now.seen.ball};
  const auto before = std::exchange(last_ball_, ball);
  last_velocity_ = now.before.value_or(ball_velocity{}).ground;
  has_heights_ = has_heights_ || ball.place.height > off_the_ground;
  const double beyond = pitch_.beyond(ball.place.at);
  if (beyond <= 0) {
    crossing_.reset();
  } else if (before && pitch_.beyond(before->place.at) <= 0) {
    const double inside = -pitch_.beyond(before->place.at);
    const double share = inside / (inside + beyond);
    const auto [from, height] = before->place;
    crossing_ = {
        ball.time,
        {from + (ball.place.at - from) * share, height + (ball.place.height - height) * share}};
    // Of a ball that was not seen on its way, only the place outside is known.
    if (now.has_appeared) crossing_->place = ball.place;
  }
  if (now.has_appeared || norm(ball.place.at - rest_.place.at) > rest_radius) rest_ = ball;
  // The spot follows a ball that is settling, so that it does not end up at the edge.
  const double settling = before ? std::min(in_seconds(ball.time - before->time), 1.0) : 0;
  rest_.place.at = rest_.place.at + (ball.place.at - rest_.place.at) * settling;
  if (ball.time >= rest_.time + set_down) rested_ = {ball.time, rest_.place};
}

void stoppage_watch::watch_play(const moment& now) {
  const frame& seen = now.seen;
  if (seen.status == ball_status::dead) return stop(seen.time);
  const bool is_told = seen.status == ball_status::alive;
  if (crossing_ && (!is_told || is_goal_line(crossing_->place.at))) {
    const double beyond = seen.ball ? pitch_.beyond(seen.ball->at) : ball_radius;
    if (beyond > clearly_out ||
        (beyond >= ball_radius && seen.time >= crossing_->time + stays_out)) {
      return stop(seen.time);
    }
  }
  if (is_told || !last_ball_) return;
  const bool is_abandoned =
      seen.ball && seen.time >= rest_.time + abandoned && !nearest_player(seen, attended_within);
  if (is_abandoned || last_ball_->time < seen.time - ball_lost) stop(seen.time);
}

void stoppage_watch::stop(timestamp time) {
  is_in_play_ = false;
  take_crossing(latest_.emplace(stoppage{time, last_ball_.value_or(ball_sighting{}).place}));
}

void stoppage_watch::take_crossing(stoppage& current) const {
  if (!crossing_) return;
  current.place = crossing_->place;
  current.has_left = true;
  const auto [at, height] = current.place;
  if (is_goal_line(at) && std::abs(at.y) < half_goal_width && !(height > goal_height)) {
    current.goal_at = end_of(at);
  }
}

bool stoppage_watch::is_restart(const moment& now, stoppage& current) {
  const frame& seen = now.seen;
  if (!seen.ball || pitch_.beyond(seen.ball->at) > 1) return false;
  const point at = seen.ball->at;
  const bool was_placed = now.has_appeared || rested_.time >= seen.time - 400ms;
  if (was_placed && norm(at) < centre_spot_radius) settle(current, at, seen.time);

  if (now.contact && last_contact_ && now.contact->id != last_contact_->id &&
      norm(now.contact->at - last_contact_->at) > long_ball) {
    ++current.long_balls;
  }
  const auto [left_at, height] = current.place;
  const bool may_be_goal = current.goal_at != 0 && !current.is_settled;
  const bool is_sure_goal = may_be_goal && has_heights_ &&
                            std::abs(left_at.y) < half_goal_width - well_inside &&
                            height < goal_height - well_inside;
  const double speed = now.after ? norm(now.after->ground) : 0;
  const point from = now.has_appeared ? at : rested_.place.at;
  const bool is_from_the_net =
      may_be_goal && std::abs(from.y) < 2 * half_goal_width && pitch_.beyond(from) > -goal_mouth;
  const bool is_kicked = speed >= restart_speed && was_placed && !is_from_the_net &&
                         (now.is_touch || !now.has_appeared);
  if (is_sure_goal) {
    if (current.long_balls <= long_balls_of_play) return false;
    return current.is_settled = true;
  }
  if (is_kicked || current.long_balls >= long_balls_of_play) return true;
  if (current.has_left && !current.is_settled) {
    // A provider that calls it alive all along has seen it curl back in.
    if (seen.status == ball_status::alive && current.goal_at == 0) return !crossing_;
    return !is_goal_line(left_at) && (is_throw_in(now) || (now.has_appeared && !crossing_));
  }
  const bool is_moved_off = rested_.time < seen.time && was_placed && speed >= restart_speed / 2;
  return now.has_appeared || is_moved_off;
}

bool stoppage_watch::is_throw_in(const moment& now) const {
  if (!now.seen.ball || !now.after) return false;
  const point at = now.seen.ball->at;
  const double inwards = at.y < 0 ? now.after->ground.y : -now.after->ground.y;
  return std::abs(at.y) > pitch_.width / 2 - 2 && inwards > 1 &&
         norm(now.after->ground) >= restart_speed;
}

void stoppage_watch::settle(stoppage& current, std::optional<point> restart, timestamp now) const {
  if (std::exchange(current.is_settled, true) || !restart) return;
  const point at = current.place.at;
  if (current.goal_at != 0) {
    if (norm(*restart) > centre_circle_radius) current.goal_at = 0;
    return;
  }
  const point goal{static_cast<double>(end_of(at)) * pitch_.length / 2, 0};
  if (norm(*restart) < centre_spot_radius && norm(at - goal) < goal_area &&
      (current.has_left || now >= current.time + celebration)) {
    current.goal_at = end_of(at);
  }
}

void stoppage_watch::break_off() {
  if (!is_in_play_ || !last_ball_) return;
  ball_sighting soon = *last_ball_;
  soon.place.at = soon.place.at + last_velocity_ * last_flight;
  if (!crossing_ && pitch_.beyond(soon.place.at) >= 0) crossing_ = soon;
  stop(soon.time);
}

void stoppage_watch::cross_any_gap(const frame& next) {
  if (std::exchange(last_frame_, next.time) >= next.time - ball_lost) return;
  break_off();
  const bool lies_in_goal =
      latest_ && latest_->goal_at != 0 && !(next.ball && pitch_.beyond(next.ball->at) < 0);
  if (latest_ && !lies_in_goal) status_ = ball_status::dead;
}

void stoppage_watch::finish() {
  break_off();
  if (latest_) latest_->is_settled = true;
}

}  // namespace cep::soccer
