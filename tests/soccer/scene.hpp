// Scripted sensor rows, played through the shipped topologies. Times are milliseconds after the
// first kick-off, and places millimetres.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/simulation.hpp"

namespace cep::soccer {

inline constexpr std::int64_t kick_off = 10'753'295'594'424'116;
inline constexpr std::int64_t picos_per_milli = 1'000'000'000;

constexpr std::int64_t ts_at(std::int64_t millis) { return kick_off + millis * picos_per_milli; }

/// sid, ts, x, y, z, v, a, vx, vy, vz, ax, ay, az.
using sensor_row = std::array<std::int64_t, 13>;

/// Stands for NULL in a sensor_row.
inline constexpr std::int64_t missing = INT64_MIN + 1;

struct sensor_point {
  std::int64_t x = 20'000;
  std::int64_t y = 0;
  std::int64_t z = 0;
};

/// Metres a second.
struct velocity {
  double x = 0;
  double y = 0;
  double z = 0;
};

/// From `from` up to, but not including, `to`.
struct every {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t step = 100;
};

/// One result, by field.
struct record {
  std::map<std::string, value, std::less<>> fields;

  const value& at(const std::string& name) const { return fields.at(name); }
  std::int64_t integer(const std::string& name) const { return std::get<std::int64_t>(at(name)); }
  double real(const std::string& name) const { return std::get<double>(at(name)); }
  /// A field that holds picoseconds, as milliseconds after kick-off.
  std::int64_t millis(const std::string& name = "ts") const {
    return (integer(name) - kick_off) / picos_per_milli;
  }
};

/// Fields and the values that they must have, as results show them.
using conditions = std::map<std::string, std::string>;

struct results {
  std::vector<test::collected_row> rows;
  /// By collected_row::input.
  std::vector<schema> columns;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::size_t restores = 0;
  std::size_t peak_buffer_bytes = 0;
  std::size_t peak_state_bytes = 0;

  std::vector<record> of(const std::string& query, const conditions& wanted = {}) const;
  /// Those records as "a b c; a b c". Fields that hold picoseconds show as milliseconds.
  std::string show(const std::string& query, const std::vector<std::string>& fields,
                   const conditions& wanted = {}) const;
};

/// The message of the user_error that the action throws, or "accepted".
std::string refusal_of(const std::function<void()>& action);
void expect_within(const std::string& text, const std::vector<std::string>& parts);

/// The shipped match file with some of its text replaced.
std::string match_text(const std::vector<std::array<std::string, 2>>& edits = {});

class scene {
 public:
  void add(const sensor_row& row) { rows_.push_back(row); }
  /// One sample, with an acceleration in m/s².
  void sample(std::int64_t sid, std::int64_t millis, sensor_point place, velocity speed = {},
              double acceleration = 0);
  /// Samples of a sensor that stays in its place, whatever its speed says.
  void samples(std::int64_t sid, every times, sensor_point place, velocity speed = {});
  /// Both of a player's legs.
  void legs(std::int64_t player_id, every times, sensor_point place, double kmh = 0);
  /// The player's legs at the ball, and a sample of ball 4 that is a touch.
  void kick(std::int64_t player_id, std::int64_t millis, sensor_point place = {});
  /// Ball 4 in a straight line, which leaves `place` at `times.from`.
  void fly(every times, sensor_point place, velocity speed);

  void edit_match(const std::string& from, const std::string& to) { edits_.push_back({from, to}); }
  /// Gives the match these halves in place of its own.
  void halves(every first, every second);
  /// Gives the first half a referee's file, whose clock is 4.1 s ahead.
  void interruptions(const std::string& text);
  /// As --set does.
  void set(const std::string& assignment) { overrides_.push_back(assignment); }
  void use_topology(const std::string& name) { topology_ = name; }

  /// Plays the scene once. At each restore the trackers go from 16 to 3, to 1, and back.
  results play_once(const test::simulation_options& options = {}) const;
  /// Plays it in large batches, and in small ones with restores, and expects the same results.
  results play() const;

 private:
  test::scratch_folder folder_;
  std::vector<sensor_row> rows_;
  std::vector<std::array<std::string, 2>> edits_;
  std::vector<std::string> overrides_;
  std::string topology_ = "pipeline.toml";
};

}  // namespace cep::soccer
