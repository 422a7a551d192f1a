// Everything that is particular to one match: the pitch, the halves, who wears which sensor, and
// the thresholds of the rules. Lengths are in millimetres, as the sensors give them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <cep/document.hpp>
#include <cep/stage.hpp>

namespace cep::soccer {

/// The length of a sensor's direction vectors.
inline constexpr double direction_length = 10'000;

/// In µm/s. A higher reading counts as this, which keeps sums of distances in range.
inline constexpr std::int64_t max_speed = INT32_MAX;

/// The integer nearest to an amount that is not negative, without std::llround's library call.
inline std::int64_t nearest(double amount) {
  return (static_cast<std::int64_t>(2 * amount) + 1) >> 1U;
}

/// A sensor's speed, which is in µm/s.
inline double kmh_of_sensor(std::int64_t speed) { return static_cast<double>(speed) * 3.6e-6; }

/// Sides are indexed 0 and 1.
inline constexpr std::array<std::string_view, 2> team_ids = {"A", "B"};

inline constexpr std::array<std::string_view, 6> band_names = {"standing", "trot", "low",
                                                               "medium",   "high", "sprint"};
inline constexpr std::size_t band_count = band_names.size();

/// Both ends are included.
struct extent {
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool contains(std::int64_t at) const {
    const auto origin = static_cast<std::uint64_t>(low);
    return static_cast<std::uint64_t>(at) - origin <= static_cast<std::uint64_t>(high) - origin;
  }
};

struct goal {
  double y = 0;
  std::array<double, 2> posts{};
  double height = 0;
};

/// From `start` up to, but not including, `end`.
struct period {
  timestamp start;
  timestamp end;
};

struct half {
  /// As the sensors count, in picoseconds.
  std::int64_t start_ts = 0;
  std::int64_t end_ts = 0;
  period time;
  /// Indexes match::goals.
  std::size_t team_a_goal = 0;
};

struct player {
  std::int64_t id = 0;
  std::size_t side = 0;
  /// May be empty.
  std::string name;
};

enum class sensor_kind : std::uint8_t { leg, hand, referee, ball };

struct sensor {
  std::int64_t id = 0;
  sensor_kind kind = sensor_kind::ball;
  /// Whether it is the second of a pair.
  bool right = false;
  /// For a leg or a hand: the wearer's id.
  std::int64_t player_id = 0;
};

struct running_rules {
  /// The top speed of each band but the last, in µm/s.
  std::array<double, band_count - 1> band_tops{};
  duration average_over{};
  duration shortest_spell{};
};

struct hit_rules {
  /// In µm/s².
  std::int64_t acceleration = 0;
  double reach = 0;
  duration same_hit_within{};
  bool hands = false;
};

struct shot_rules {
  double distance = 0;
  duration flight{};
  duration test_for{};
  double post_margin = 0;
  double bar_margin = 0;
  /// In mm/s².
  double gravity = 0;
};

struct match {
  extent x;
  extent y;
  /// The goal at the low end of y, then the one at the high end.
  std::array<goal, 2> goals;
  /// Both ascend. `play` is the halves without their interruptions.
  std::vector<half> halves;
  std::vector<period> play;
  /// By side; may be empty.
  std::array<std::string, 2> team_names;
  /// In the order of their ids.
  std::vector<player> players;
  std::vector<sensor> sensors;
  /// A sensor that has sent nothing for longer is silent.
  duration silence{};
  running_rules running;
  hit_rules hits;
  shot_rules shots;
  /// The match file, and the files that it names.
  std::vector<std::string> files;

  /// Null outside the halves.
  const half* half_at(timestamp time) const {
    for (const half& each : halves) {
      if (each.time.start <= time && time < each.time.end) return &each;
    }
    return nullptr;
  }
  /// When play next stops; `time` itself if play is stopped then.
  timestamp play_stops(timestamp time) const {
    const auto next = std::partition_point(play.begin(), play.end(),
                                           [&](const period& each) { return each.end <= time; });
    return next != play.end() && next->start <= time ? next->end : time;
  }
  /// An index into `players`. Throws run_error if there is no such player.
  std::size_t player_index(std::int64_t id) const {
    const auto found = std::partition_point(players.begin(), players.end(),
                                            [&](const player& each) { return each.id < id; });
    if (found == players.end() || found->id != id) {
      throw run_error("player " + std::to_string(id) + " is not in the match file");
    }
    return static_cast<std::size_t>(found - players.begin());
  }
  /// Whether the sensor is on a limb that can hit the ball.
  bool touches(const sensor& worn) const {
    return worn.kind == sensor_kind::leg || (worn.kind == sensor_kind::hand && hits.hands);
  }
};

/// Throws user_error with every mistake in the file. `named_at` is where its path was written.
match read_match(const std::string& path, const location& named_at = {});

/// What a stage needs to know of each sensor, found by one array look-up.
template <class Entry>
class sensor_table {
 public:
  /// `describe` gives a sensor's entry; every other id has `unknown`.
  template <class Describe>
  sensor_table(const match& game, Entry unknown, Describe describe) {
    for (const sensor& each : game.sensors) {
      const auto id = static_cast<std::size_t>(each.id);
      entries_.resize(std::max(entries_.size(), id + 1), unknown);
      entries_[id] = describe(each);
    }
    entries_.push_back(unknown);
  }

  /// The table by value, which a loop can keep in registers.
  struct view {
    const Entry* entries;
    std::uint64_t last;

    const Entry& operator[](std::int64_t id) const {
      return entries[std::min(static_cast<std::uint64_t>(id), last)];
    }
  };
  view by_id() const { return {entries_.data(), entries_.size() - 1}; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace cep::soccer
