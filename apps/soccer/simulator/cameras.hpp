// Records the match as optical tracking would: positions alone, 25 times a second, in the long
// form.
#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

#include "apps/soccer/simulator/game.hpp"

namespace cep::soccer::simulator {

class cameras {
 public:
  static constexpr std::string_view header = "time,object,team,x,y,z,period\n";

  cameras(const half& period, double noise_m, dice luck)
      : period_{period}, noise_m_{noise_m}, luck_{luck} {}

  /// Appends the rows of the world's present step, and gives their number.
  std::size_t record(const game& world, std::string& lines) {
    const std::int64_t elapsed_ps = world.now_ps() - period_.start_ps;
    if (elapsed_ps < 0 || elapsed_ps % frame_ps != 0) return 0;
    const std::string time = fmt::format("{:.3f}", to_seconds(world.now_ps()));
    const int number = period_.start_ps == halves[0].start_ps ? 1 : 2;
    const vec3 ball = measured(world.match_ball().position());
    lines +=
        fmt::format("{},ball,,{:.2f},{:.2f},{:.2f},{}\n", time, ball.x, ball.y, ball.z, number);
    for (const player& who : world.players()) {
      if (who.is_referee()) continue;
      const vec3 at = measured(who.position());
      lines += fmt::format("{},{},{},{:.2f},{:.2f},,{}\n", time, who.id(),
                           who.id() % 2 == 1 ? "home" : "away", at.x, at.y, number);
    }
    return player_count;
  }

 private:
  static constexpr std::int64_t frame_ps = second_ps / 25;

  /// From the centre, with x along the pitch.
  vec3 measured(vec3 place) {
    vec3 seen{place.y, pitch::centre.x - place.x, place.z};
    for (double* axis : {&seen.x, &seen.y, &seen.z}) *axis += luck_.error(noise_m_);
    return seen;
  }

  half period_;
  double noise_m_;
  dice luck_;
};

}  // namespace cep::soccer::simulator
