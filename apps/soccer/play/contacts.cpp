#include "apps/soccer/play/contacts.hpp"

#include <utility>

#include "apps/soccer/tracking/path_fits.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

/// A velocity is fitted to so long a path, and to no shorter one than the second.
constexpr duration velocity_span = 210ms;
constexpr duration least_velocity_span = 75ms;
/// Of changes that are closer in time, only the sharpest is a touch.
constexpr duration touch_spacing = 130ms;
constexpr duration ball_absence = 500ms;

/// In m/s and metres.
constexpr double clear_change = 3;
constexpr double touch_reach = 1.5;
/// A smaller change is a touch only at a player's feet.
constexpr double least_change = 2;
constexpr double soft_touch_reach = 0.8;
/// A ball that got further than this while it was hidden has jumped.
constexpr double fastest_hidden = 35;
constexpr double touch_height = 2.6;
constexpr double control_reach = 1;
constexpr duration control_time = 400ms;

/// The change of the ball's velocity on the ground. It is 0 for what drag or a bounce can do: to
/// slow the ball by up to a half, on the same line.
double change_in(const moment& now) {
  if (!now.after) return 0;
  const point after = now.after->ground;
  if (!now.before) return now.has_appeared ? norm(after) : 0;
  const point before = now.before->ground;
  const double change = norm(after - before);
  if (change < least_change || norm(before) == 0) return change;
  const double kept = dot(after, before) / dot(before, before);
  const bool is_on_line = norm(after - before * kept) < clear_change / 2;
  return is_on_line && kept > 0.5 && kept < 1 ? 0 : change;
}

}  // namespace

std::optional<player_place> nearest_player(const frame& seen, double reach) {
  std::optional<player_place> nearest;
  if (!seen.ball) return nearest;
  double least = reach * reach;
  for (const player_place& each : seen.players) {
    const point apart = each.at - seen.ball->at;
    if (dot(apart, apart) >= least) continue;
    least = dot(apart, apart);
    nearest = each;
  }
  return nearest;
}

void contact_finder::add(frame seen) {
  const bool has_appeared =
      seen.ball && std::exchange(ball_seen_, seen.time) < seen.time - ball_absence;
  window_.push_back({.seen = std::move(seen), .has_appeared = has_appeared});
}

std::optional<moment> contact_finder::next(bool is_last) {
  if (next_ >= window_.size()) return std::nullopt;
  const timestamp latest = window_.back().seen.time;
  while (measured_ < window_.size() &&
         (is_last || window_[measured_].seen.time + velocity_span <= latest)) {
    measure(measured_++);
  }
  const timestamp now = window_[next_].seen.time;
  if (!is_last && window_.at(measured_).seen.time <= now + touch_spacing) return std::nullopt;

  // Later moments need the ball of this one, but not its players.
  std::vector<player_place> players = std::exchange(window_[next_].seen.players, {});
  moment ready = window_[next_];
  ready.seen.players = std::move(players);
  find_contact(ready, is_sharpest_change(next_));
  for (++next_; next_ > 1 && window_.front().seen.time < now - velocity_span;
       --next_, --measured_) {
    window_.pop_front();
  }
  return ready;
}

void contact_finder::measure(std::size_t index) {
  moment& now = window_[index];
  now.before = velocity(index, -1);
  now.after = velocity(index, 1);
  if (!now.seen.ball) return;
  // The ball is often hidden, or misplaced, just as it is played.
  const bool was_hidden = index > 0 && !window_[index - 1].seen.ball;
  if (was_hidden && !now.has_appeared) now.before = last_velocity_;
  last_velocity_ = now.before;
}

std::optional<ball_velocity> contact_finder::velocity(std::size_t index, int direction) const {
  const timestamp now = window_[index].seen.time;
  line_fit ground;
  line_fit height;
  duration span{};
  point last;
  bool was_hidden = false;
  // An index below 0 wraps around, and so ends the loop too.
  for (; index < window_.size(); index += static_cast<std::size_t>(direction)) {
    const frame& other = window_[index].seen;
    const duration apart = std::chrono::abs(other.time - now);
    if (apart > (ground.count() < 2 && !was_hidden ? ball_absence : velocity_span)) break;
    if (!other.ball) {
      if (ground.count() == 0) break;
      was_hidden = true;
      continue;
    }
    const double metres = norm(other.ball->at - std::exchange(last, other.ball->at));
    if (std::exchange(was_hidden, false) && metres > fastest_hidden * in_seconds(apart - span))
      break;
    ground.add(in_seconds(other.time - now), other.ball->at);
    height.add(in_seconds(other.time - now), {other.ball->height});
    span = apart;
  }
  if (span < least_velocity_span) return std::nullopt;
  const double rise = height.velocity().x;
  return ball_velocity{ground.velocity(), std::isfinite(rise) ? rise : 0};
}

bool contact_finder::is_sharpest_change(std::size_t index) const {
  const double change = change_in(window_[index]);
  if (change < least_change) return false;
  for (std::size_t other = 0; other < measured_; ++other) {
    const duration apart = window_[other].seen.time - window_[index].seen.time;
    if (other == index || std::chrono::abs(apart) > touch_spacing) continue;
    const double rival = change_in(window_[other]);
    if (rival > change || (rival == change && other < index)) return false;
  }
  return true;
}

void contact_finder::find_contact(moment& now, bool has_changed) {
  const frame& seen = now.seen;
  const bool is_playable = seen.ball && !(seen.ball->height > touch_height);
  const auto close = is_playable ? nearest_player(seen, control_reach) : std::nullopt;
  const auto id = close ? std::optional(close->id) : std::nullopt;
  if (std::exchange(near_, id) != id) near_since_ = seen.time;
  if (has_changed && is_playable) {
    now.contact =
        nearest_player(seen, change_in(now) < clear_change ? soft_touch_reach : touch_reach);
  }
  now.is_touch = now.contact.has_value();
  if (!now.is_touch && close && seen.time >= near_since_ + control_time) now.contact = close;
}

}  // namespace cep::soccer
