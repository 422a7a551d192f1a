// One moment of a match, whatever tracked it. Places are metres from the centre spot, with x along
// the pitch.
#pragma once

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <cep/stage.hpp>

namespace cep::soccer {

/// A height or a speed that is not known. It fails every comparison.
inline constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

inline constexpr double kmh_per_metre_a_second = 3.6;

/// A place or a velocity on the ground.
struct point {
  double x = 0;
  double y = 0;

  auto fields() { return std::tie(x, y); }
  friend point operator+(point a, point b) { return {a.x + b.x, a.y + b.y}; }
  friend point operator-(point a, point b) { return {a.x - b.x, a.y - b.y}; }
  friend point operator*(point a, double factor) { return {a.x * factor, a.y * factor}; }
};

inline double dot(point a, point b) { return a.x * b.x + a.y * b.y; }
inline double norm(point a) { return std::sqrt(dot(a, a)); }
inline double in_seconds(duration length) { return static_cast<double>(length.count()) * 1e-9; }
inline std::int64_t in_picos(timestamp time) { return to_nanos(time) * 1000; }

/// The number with no more decimals than `scale` has zeros.
inline double rounded_to(double number, double scale) { return std::round(number * scale) / scale; }

struct pitch_size {
  double length = 105;
  double width = 68;

  auto fields() { return std::tie(length, width); }
  /// How far a place is beyond the nearest line; negative inside.
  double beyond(point at) const {
    return std::max(std::abs(at.x) - length / 2, std::abs(at.y) - width / 2);
  }
};

inline constexpr double half_goal_width = 3.66;
inline constexpr double goal_height = 2.44;

/// Places in the axes of the sensors' records: millimetres, with play along y.
inline std::int64_t sensor_x(point at) { return std::llrint(at.y * -1000); }
inline std::int64_t sensor_y(point at) { return std::llrint(at.x * 1000); }

struct squad_member {
  /// The `player_id` of results.
  std::int64_t id = 0;
  /// 0 is home.
  std::size_t side = 0;
  /// What the input calls him.
  std::string label;
  /// Either may be empty.
  std::string name;
  std::string shirt;

  auto fields() { return std::tie(id, side, label, name, shirt); }
};

struct player_place {
  std::size_t id = 0;
  std::size_t side = 0;
  point at;
  /// In m/s.
  double speed = unmeasured;

  auto fields() { return std::tie(id, side, at, speed); }
};

struct ball_place {
  point at;
  double height = unmeasured;

  auto fields() { return std::tie(at, height); }
};

/// What the input says of the ball.
enum class ball_status : std::uint8_t { unknown, alive, dead };

struct frame {
  timestamp time;
  /// From 1.
  std::int64_t period = 0;
  /// 1 towards high x, and -1 towards low x.
  std::int64_t home_attacks = 1;
  ball_status status = ball_status::unknown;
  std::optional<ball_place> ball;
  std::vector<player_place> players;

  auto fields() { return std::tie(time, period, home_attacks, status, ball, players); }
  std::int64_t attacks(std::size_t side) const { return side == 0 ? home_attacks : -home_attacks; }
};

}  // namespace cep::soccer
