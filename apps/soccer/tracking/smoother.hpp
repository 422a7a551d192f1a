// Takes the impossible jumps out of frames, and the noise out of the players' places.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "apps/soccer/tracking/frame.hpp"
#include "apps/soccer/tracking/path_fits.hpp"

namespace cep::soccer {

/// In m/s. No player has been measured faster.
inline constexpr double fastest_run = 12;

struct jump {
  /// A player_place::id, or nothing for the ball.
  std::optional<std::size_t> player;
  double metres = 0;
};

/// Players' ids have to be small, since they index arrays.
class smoother {
 public:
  /// A player's place may shift by `slack` metres without being a jump.
  smoother(pitch_size pitch, double slack) : pitch_(pitch), slack_(slack) {}

  /// Takes the next frame, and gives the jumps that begin with it.
  std::vector<jump> add(frame seen);
  /// The next smooth frame, with speeds, once enough frames have followed it or `is_last` says
  /// that none will.
  std::optional<frame> next(bool is_last);
  /// Forgets where everyone was. Every frame must have been taken.
  void start_again();

  /// Whether most of a frame's players are far from where they just were.
  bool is_another_scene(const frame& seen) const;

  std::size_t memory_bytes() const;
  auto fields() { return std::tie(runners_, window_, next_, last_ball_, last_ball_time_); }

 private:
  /// A player's places are smoothed only with those of the same stretch. 0 is none.
  struct sample {
    point at;
    std::uint64_t stretch = 0;

    auto fields() { return std::tie(at, stretch); }
  };

  struct held_frame {
    frame seen;
    /// By player.
    std::vector<sample> samples;

    auto fields() { return std::tie(seen, samples); }
  };

  /// The samples of two frames, so many seconds before and after the next one.
  struct frame_pair {
    std::span<const sample> before;
    std::span<const sample> after;
    double seconds = 0;
  };

  struct runner {
    /// His last place as it was given, and the step that led to it if that was no jump.
    timestamp time = start_of_time;
    point at;
    std::optional<point> step;
    bool has_jumped = false;
    /// The last place that was believed.
    timestamp trusted_time = start_of_time;
    point trusted_at;
    std::uint64_t stretch = 0;
    /// The variance of the error in one coordinate, and how many steps that is known from.
    double variance = 0;
    double steps = 0;

    auto fields() {
      return std::tie(time, at, step, has_jumped, trusted_time, trusted_at, stretch, variance,
                      steps);
    }
    double noise() const;
    void note_step(point next);
  };

  bool follow(const player_place& seen, timestamp now, std::vector<jump>& jumps);
  void follow_ball(frame& seen, std::vector<jump>& jumps);
  void pair_frames();
  /// Null unless those samples have him in that stretch.
  static const point* place_in(std::span<const sample> samples, std::size_t player,
                               std::uint64_t stretch) {
    return player < samples.size() && samples[player].stretch == stretch ? &samples[player].at
                                                                         : nullptr;
  }
  /// Each `reach` is in seconds.
  void smooth(player_place& place, double reach) const;
  line_fit fit_line(const player_place& place, double reach) const;

  pitch_size pitch_;
  double slack_;
  std::vector<runner> runners_;
  std::vector<held_frame> window_;
  /// Indexes the window.
  std::size_t next_ = 0;
  point last_ball_;
  timestamp last_ball_time_ = start_of_time;
  /// Made afresh for each frame, the nearest first.
  std::vector<frame_pair> pairs_;
};

}  // namespace cep::soccer
