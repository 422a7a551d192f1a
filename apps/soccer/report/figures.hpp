// The figures of a match, gathered from its results. The summary, the HTML report and the live view
// all show these, and round them with the functions here.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/soccer/match.hpp"
#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

/// One result, from a stream or from a file. Each call throws if it has no such field of that type.
class result_record {
 public:
  virtual ~result_record() = default;

  virtual std::int64_t integer(std::string_view name) const = 0;
  virtual double real(std::string_view name) const = 0;
  virtual bool flag(std::string_view name) const = 0;
  virtual std::string_view text(std::string_view name) const = 0;
  virtual std::vector<map_entry> cells(std::string_view name) const = 0;
};

inline constexpr std::size_t no_side = team_ids.size();

/// Times are picoseconds.
struct period_figures {
  std::int64_t start = 0;
  std::optional<std::int64_t> end;
  /// The match clock at the start.
  std::int64_t clock = 0;

  auto fields() { return std::tie(start, end, clock); }
};

struct load_figures {
  std::int64_t millis = 0;
  double metres = 0;
  double fast_metres = 0;
  double top_kmh = 0;
  std::int64_t sprints = 0;
  std::int64_t accelerations = 0;

  auto fields() { return std::tie(millis, metres, fast_metres, top_kmh, sprints, accelerations); }
  void add(const load_figures& more);
};

struct pass_figures {
  std::int64_t tried = 0;
  std::int64_t completed = 0;

  auto fields() { return std::tie(tried, completed); }
};

struct player_report {
  squad_member who{.side = no_side};
  /// Whether any result is about him.
  bool has_played = false;
  std::array<double, band_count> metres{};
  std::int64_t tracked_millis = 0;
  std::int64_t possession_millis = 0;
  std::int64_t hits = 0;
  pass_figures passes;
  std::int64_t turnovers = 0;
  /// Completed passes, by the receiver's id.
  std::map<std::int64_t, std::int64_t> passes_to;
  /// The sum of the places at which he made and received them, attacking towards high x.
  point pass_places;
  std::int64_t pass_place_count = 0;
  /// By period.
  std::map<std::int64_t, load_figures> load;
  /// Milliseconds by the cells of territory.hpp.
  std::map<std::int64_t, std::int64_t> territory;

  auto fields() {
    return std::tie(who, has_played, metres, tracked_millis, possession_millis, hits, passes,
                    turnovers, passes_to, pass_places, pass_place_count, load, territory);
  }
  /// "Player 7", "home_7" or the name that he was given; and that after his shirt, if he has both.
  std::string name() const;
  std::string full_name() const;
  /// What stands for him on a pitch: his shirt, or else two characters of his name.
  std::string badge() const;
  /// Players are listed in the order of this.
  std::int64_t shirt_number() const { return parse_bigint(who.shirt).value_or(INT64_MAX); }
};

struct shot_report {
  std::int64_t ts = 0;
  std::int64_t player_id = 0;
  double kmh = 0;
  // The rest is known only of an attempt. `side` is the team that it counts for.
  std::size_t side = no_side;
  std::int64_t attacks = 1;
  point from;
  point to;
  std::string outcome;
  double xg = 0;
  bool is_own_goal = false;

  auto fields() {
    return std::tie(ts, player_id, kmh, side, attacks, from, to, outcome, xg, is_own_goal);
  }
  bool is_goal() const { return outcome == "goal"; }
  std::string outcome_in_words() const { return is_own_goal ? "own goal" : outcome; }
};

struct team_report {
  std::string name;
  std::int64_t goals = 0;
  std::int64_t shots = 0;
  double xg = 0;
  pass_figures passes;
  std::int64_t turnovers = 0;
};

struct match_figures {
  /// The form of the input. It is empty if the results are those of the four queries alone.
  std::string form;
  pitch_size pitch;
  std::array<std::string, 2> team_names;
  std::map<std::int64_t, period_figures> periods;
  std::map<std::int64_t, player_report> players;
  std::array<std::int64_t, 2> score{};
  std::optional<std::array<double, 2>> possession_percent;
  std::vector<shot_report> attempts;
  /// The first record of each `shot`, by its id.
  std::map<std::int64_t, shot_report> sensed_shots;
  std::int64_t jumps = 0;
  std::int64_t first_ts = INT64_MAX;
  std::int64_t last_ts = 0;

  auto fields() {
    return std::tie(form, pitch, team_names, periods, players, score, possession_percent, attempts,
                    sensed_shots, jumps, first_ts, last_ts);
  }

  /// Takes the names and the halves.
  void describe(const match& game);
  /// A record of a kind that is not shown is ignored.
  void take(const result_record& record);

  bool is_analysed() const { return !form.empty(); }
  team_report team(std::size_t side) const;
  /// Those of a side who have played, in the order of their shirts.
  std::vector<const player_report*> squad(std::size_t side) const;
  const player_report& player_of(std::int64_t id) const { return players.at(id); }
  /// The match clock in milliseconds; if no period is known, the time since the first result.
  std::int64_t clock_at(std::int64_t ts) const;
};

std::int64_t whole_seconds(std::int64_t millis);
/// To the nearest, and a half to the even one, as printf rounds.
std::int64_t whole_number(double number);
std::int64_t whole_metres(const std::array<double, band_count>& by_band);
/// "2:05"
std::string minutes_and_seconds(std::int64_t millis);
/// "52.3" and "0.43"
std::string percent_text(double percent);
std::string xg_text(double xg);
/// "41 of 50"
std::string passes_text(const pass_figures& passes);

}  // namespace cep::soccer
