#include "apps/soccer/tracking/input_check.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t frames_between_checks = 50;
constexpr duration slowest_frames = 250ms;
/// In metres.
constexpr double run_off = 5;

}  // namespace

void input_check::add(const frame& seen, std::optional<duration> step) {
  if (step > slowest_frames) ++slow_frames_;
  if (seen.ball) ++balls_;
  for (const auto& [id, side, at, speed] : seen.players) {
    ++places_.at(side);
    if (pitch_.beyond(at) > run_off && seen.status != ball_status::dead) ++outside_;
    low_ = {std::min(low_.x, at.x), std::min(low_.y, at.y)};
    high_ = {std::max(high_.x, at.x), std::max(high_.y, at.y)};
  }
  if (++frames_ % frames_between_checks == 0) check_units();
}

void input_check::check_units() const {
  if (frames_ >= frames_between_checks && slow_frames_ * 2 > frames_) {
    throw run_error(
        "most frames are over 0.25 s apart. Times have to be seconds, at 4 frames a second or "
        "more; --rate says how many frame numbers make a second");
  }
  const std::uint64_t places = places_[0] + places_[1];
  if (places_[0] == 0 || places_[1] == 0) return;
  const auto refuse = [&](std::string_view cause) {
    throw run_error(fmt::format(
        "the positions {}: players' x is from {:g} to {:g}, and y from {:g} to {:g}. The units "
        "have "
        "to be metres from the centre spot, with x along a pitch of {:g} by {:g} m, which --pitch "
        "can change",
        cause, low_.x, high_.x, low_.y, high_.y, pitch_.length, pitch_.width));
  };
  const point farthest{std::max(-low_.x, high_.x), std::max(-low_.y, high_.y)};
  if (std::max(farthest.x, farthest.y) <= 1.25) refuse("look like shares of the pitch");
  const bool is_turned = farthest.x < pitch_.width / 2 + run_off && outside_ * 25 > places;
  if (is_turned && low_.y < -run_off) refuse("seem to have y along the pitch");
  if (outside_ * 5 <= places) return;
  if (std::max(farthest.x, farthest.y) > 2 * pitch_.length) refuse("are not in metres");
  refuse(std::min(low_.x, low_.y) > -run_off ? "seem to be measured from a corner"
                                             : "are off the pitch");
}

void input_check::finish() const {
  if (frames_ == 0) throw run_error("the input has no frame that is inside a period");
  check_units();
  if (balls_ == 0) {
    throw run_error("the input has no ball: no frame has a position for the object 'ball'");
  }
  if (places_[0] == 0 || places_[1] == 0) {
    throw run_error(
        fmt::format("the input has no player of the {} team", places_[0] == 0 ? "home" : "away"));
  }
}

}  // namespace cep::soccer
