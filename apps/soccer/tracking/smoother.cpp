#include "apps/soccer/tracking/smoother.hpp"

#include <algorithm>
#include <utility>

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

/// A player who was unseen for longer may be anywhere.
constexpr duration longest_absence = 1s;
/// After a jump of more metres he is taken for someone else, until he jumps back or this passes.
constexpr double identity_jump = 3;
constexpr duration longest_swap = 3s;
/// In m/s, and the metres by which a ball's place may be out.
constexpr double fastest_ball = 60;
constexpr double ball_error = 0.5;

/// A place is fitted to those up to so many seconds before and after it. Smoothing cuts corners,
/// and noise adds distance, so the reach grows with the noise; and faster, the fewer frames there
/// are to average it over.
constexpr double least_reach = 0.21;
constexpr double reach_per_metre_of_noise = 2.2;
constexpr double usual_frame_seconds = 0.04;
constexpr duration most_reach = 600ms;
/// A line smooths as much as a cubic does with this share of its reach.
constexpr double line_reach = 0.65;
/// Two frames are a pair if they are so nearly equally far from the one between them.
constexpr duration pair_tolerance = 10ms;

/// In metres, until some steps have shown it.
constexpr double assumed_noise = 0.1;
constexpr double steps_to_know_noise = 10;
constexpr double steps_remembered = 100;

}  // namespace

double smoother::runner::noise() const {
  return steps < steps_to_know_noise ? assumed_noise : std::sqrt(variance);
}

// A run is nearly straight from frame to frame, so a change of step is noise: in each of the two
// coordinates, six times its variance.
void smoother::runner::note_step(point next) {
  if (step) {
    steps = std::min(steps + 1, steps_remembered);
    variance += (dot(next - *step, next - *step) / 12 - variance) / steps;
  }
  step = next;
}

std::vector<jump> smoother::add(frame seen) {
  std::vector<jump> jumps;
  follow_ball(seen, jumps);
  for (const player_place& each : seen.players) {
    if (each.id >= runners_.size()) runners_.resize(each.id + 1);
  }
  std::vector<sample> samples(runners_.size());
  std::erase_if(seen.players, [&](const player_place& each) {
    if (!follow(each, seen.time, jumps)) return true;
    samples[each.id] = {each.at, runners_[each.id].stretch};
    return false;
  });
  window_.push_back({std::move(seen), std::move(samples)});
  return jumps;
}

/// Says whether the place is believed.
bool smoother::follow(const player_place& seen, timestamp now, std::vector<jump>& jumps) {
  runner& his = runners_[seen.id];
  if (his.time == now) return false;
  const auto within_reach = [&](point from, timestamp since) {
    return norm(seen.at - from) <= fastest_run * in_seconds(now - since) + 6 * his.noise() + slack_;
  };
  const bool is_new = his.time < now - longest_absence;
  const bool is_jump = !is_new && !within_reach(his.at, his.time);
  const bool was_doubted = his.trusted_time != his.time;
  const point step = seen.at - his.at;
  if (is_jump && !his.has_jumped) jumps.push_back({seen.id, norm(step)});

  bool is_believed = is_new || !is_jump || norm(step) < identity_jump;
  if (was_doubted && !is_new) {
    is_believed = his.trusted_time < now - longest_swap ||
                  (is_jump && within_reach(his.trusted_at, his.trusted_time));
  }
  if (is_new || is_jump || was_doubted) {
    ++his.stretch;
    his.step.reset();
  } else {
    his.note_step(step);
  }
  std::tie(his.time, his.at, his.has_jumped) = std::tuple(now, seen.at, is_jump);
  if (is_believed) std::tie(his.trusted_time, his.trusted_at) = std::pair(now, seen.at);
  return is_believed;
}

// A frame with no ball keeps velocities from being measured across the jump.
void smoother::follow_ball(frame& seen, std::vector<jump>& jumps) {
  if (!seen.ball) return;
  const point from = std::exchange(last_ball_, seen.ball->at);
  const timestamp since = std::exchange(last_ball_time_, seen.time);
  const double metres = norm(last_ball_ - from);
  if (since < seen.time - longest_absence ||
      metres <= fastest_ball * in_seconds(seen.time - since) + ball_error) {
    return;
  }
  seen.ball.reset();
  // A dead ball is often replaced by another.
  if (seen.status != ball_status::dead && pitch_.beyond(from) < 0) jumps.push_back({{}, metres});
}

std::optional<frame> smoother::next(bool is_last) {
  if (next_ >= window_.size()) return std::nullopt;
  const timestamp now = window_[next_].seen.time;
  if (!is_last && window_.back().seen.time < now + most_reach) return std::nullopt;
  frame ready = std::move(window_[next_].seen);
  pair_frames();
  const double spacing = pairs_.empty() ? usual_frame_seconds : pairs_[0].seconds;
  const double per_metre = reach_per_metre_of_noise * std::sqrt(spacing / usual_frame_seconds);
  for (player_place& each : ready.players) {
    const double reach = least_reach + per_metre * runners_[each.id].noise();
    smooth(each, std::min(reach, in_seconds(most_reach)));
  }
  ++next_;
  // Old frames go many at a time, so that the rest are seldom moved.
  if (const std::size_t old = next_ / 2; old > 16 && window_[old].seen.time < now - most_reach) {
    window_.erase(window_.begin(), window_.begin() + static_cast<std::ptrdiff_t>(old));
    next_ -= old;
  }
  return ready;
}

void smoother::pair_frames() {
  pairs_.clear();
  const timestamp now = window_[next_].seen.time;
  // An index below 0 wraps around, and so ends the loop too.
  for (std::size_t before = next_ - 1, after = next_ + 1;
       std::max(before, after) < window_.size();) {
    const duration back = now - window_[before].seen.time;
    const duration ahead = window_[after].seen.time - now;
    if (std::max(back, ahead) > most_reach) return;
    if (std::chrono::abs(ahead - back) <= pair_tolerance) {
      pairs_.push_back(
          {window_[before--].samples, window_[after++].samples, in_seconds(back + ahead) / 2});
    } else if (back < ahead) {
      --before;
    } else {
      ++after;
    }
  }
}

void smoother::smooth(player_place& place, double reach) const {
  const auto take = [&](const auto& fit) {
    place.at = fit.origin();
    // Noise adds to a speed whichever way it points, so its share is taken out.
    const double excess = runners_[place.id].variance * fit.velocity_variance();
    const point velocity = fit.velocity();
    const double speed = std::sqrt(std::max(dot(velocity, velocity) - excess, 0.0));
    if (speed <= fastest_run) place.speed = speed;
  };
  const std::uint64_t stretch = window_[next_].samples[place.id].stretch;
  cubic_fit cubic(place.at);
  double reached = 0;
  for (const auto& [before, after, seconds] : pairs_) {
    if (seconds > reach) break;
    const point* from = place_in(before, place.id, stretch);
    const point* to = place_in(after, place.id, stretch);
    if (from == nullptr || to == nullptr) continue;
    cubic.add(seconds, *from, *to);
    reached = seconds;
  }
  if (cubic.count() >= 5 && reached >= reach * line_reach) return take(cubic);
  // Near the end of a stretch, or with few frames, a cubic would follow the noise.
  const line_fit line = fit_line(place, reach * line_reach);
  if (line.count() >= 3) take(line);
}

line_fit smoother::fit_line(const player_place& place, double reach) const {
  const std::uint64_t stretch = window_[next_].samples[place.id].stretch;
  line_fit fit;
  fit.add(0, place.at);
  const auto add = [&](std::size_t index, bool is_neighbour) {
    const double seconds = in_seconds(window_[index].seen.time - window_[next_].seen.time);
    if (std::abs(seconds) > reach && !is_neighbour) return false;
    if (const point* at = place_in(window_[index].samples, place.id, stretch))
      fit.add(seconds, *at);
    return true;
  };
  for (std::size_t index = next_; index > 0 && add(index - 1, index == next_);) --index;
  for (std::size_t index = next_ + 1; index < window_.size() && add(index, index == next_ + 1);) {
    ++index;
  }
  return fit;
}

void smoother::start_again() {
  window_.clear();
  next_ = 0;
  last_ball_time_ = start_of_time;
  for (runner& each : runners_) each.time = start_of_time;
}

bool smoother::is_another_scene(const frame& seen) const {
  const auto moved = std::ranges::count_if(seen.players, [&](const player_place& each) {
    return each.id >= runners_.size() || norm(each.at - runners_[each.id].at) > identity_jump;
  });
  return 2 * static_cast<std::size_t>(moved) > seen.players.size();
}

std::size_t smoother::memory_bytes() const {
  return runners_.size() * (sizeof(runner) + window_.size() * sizeof(player_place));
}

}  // namespace cep::soccer
