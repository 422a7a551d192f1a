#include "apps/soccer/tracking/doubts.hpp"

#include <fmt/core.h>

namespace cep::soccer {
namespace {

/// A shorter clip may be all of one stoppage or of one sprint.
constexpr std::uint64_t telling_frames = 250;
constexpr std::uint64_t telling_speeds = 20'000;

/// In m/s. In play, about a tenth of all speeds are above the first, and hardly any the second.
constexpr double run_speed = 4;
constexpr double dash_speed = 9;

}  // namespace

void doubt_watch::add(const frame& seen) {
  ++frames_;
  if (seen.ball) ++balls_;
  if (seen.status == ball_status::dead) return;
  ++live_;
  if (!seen.ball) return;
  ++live_balls_;
  for (const player_place& each : seen.players) {
    if (each.speed >= 0) ++speeds_;
    if (each.speed > run_speed) ++runs_;
    if (each.speed > dash_speed) ++dashes_;
  }
}

std::vector<std::string> doubt_watch::doubts(bool may_have_wrong_rate) const {
  if (frames_ > 0 && balls_ == 0) return {"no frame has a ball, so nobody can have had it"};
  std::vector<std::string> found;
  if (frames_ >= telling_frames && live_ == 0) {
    found.emplace_back("the ball is called dead in every frame, so nobody can have had it");
  }
  if (live_ >= telling_frames && live_balls_ * 5 < live_ * 2) {
    found.push_back(
        fmt::format("only {}% of the frames have a ball, so passes and shots are missed",
                    100 * live_balls_ / live_));
  }
  const bool is_too_fast = dashes_ * 50 > speeds_;
  if (may_have_wrong_rate && speeds_ >= telling_speeds && (is_too_fast || runs_ * 1000 < speeds_)) {
    found.push_back(
        fmt::format("the players {}, so the times or the units may be wrong; --rate says how many "
                    "frame numbers make a second",
                    is_too_fast ? "run faster than people can" : "hardly ever run"));
  }
  return found;
}

}  // namespace cep::soccer
