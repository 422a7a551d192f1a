// The two forms that are tables with a header: long, with a row for each object in each frame, and
// wide, with a row for each frame.
#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/tracking/frame_reader.hpp"
#include "apps/soccer/tracking/table_cells.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

constexpr double usual_rate_hz = 25;
/// Rows of the long form that are this close in time are of one frame.
constexpr duration frame_tolerance = 2ms;
constexpr std::int64_t most_periods = 99;

struct place_cells {
  place_cells(const schema& columns, const std::string& prefix)
      : x(columns, {prefix + "x"}), y(columns, {prefix + "y"}), z(columns, {prefix + "z"}) {}

  void add_to(column_mask& mask) const {
    for (const cells* axis : {&x, &y, &z}) axis->add_to(mask);
  }

  /// Nothing for an object that was not seen.
  std::optional<point> at(const batch& rows, row_index row) const {
    const point seen{x.number(rows, row), y.number(rows, row)};
    return std::isfinite(seen.x + seen.y) ? std::optional(seen) : std::nullopt;
  }

  cells x;
  cells y;
  cells z;
};

/// The columns that either form may have.
struct state_cells {
  explicit state_cells(const schema& columns)
      : period(columns, {"period", "period_id"}), status(columns, {"ball_status", "ball_state"}) {}

  std::int64_t period_at(const batch& rows, row_index row) const {
    if (!period) return unnamed_period;
    const double number = period.number(rows, row);
    if (number > most_periods) throw bad_row(fmt::format("there is no period {}", number));
    return number >= 1 ? static_cast<std::int64_t>(number) : between_periods;
  }

  ball_status status_at(const batch& rows, row_index row) {
    const std::string_view word = status.text(rows, row);
    if (word.empty()) return ball_status::unknown;
    const bool is_dead = same_name(word, "dead");
    const auto flag = is_dead || same_name(word, "alive") ? !is_dead : parse_boolean(word);
    if (!flag) throw bad_row("the ball's status has to be alive or dead, not " + in_quotes(word));
    return *flag ? ball_status::alive : ball_status::dead;
  }

  cells period;
  cells status;
};

class long_reader final : public row_reader {
 public:
  explicit long_reader(const stage_input& input)
      : time_(input.columns, {"time"}),
        object_(input.columns, {"object"}),
        team_(input.columns, {"team"}),
        place_(input.columns, ""),
        state_(input.columns) {
    for (const char* name : {"time", "team", "x", "y"}) {
      if (find_column(input.columns, name)) continue;
      throw user_error(in_quotes(input.name) + " has no column " + in_quotes(name), input.where,
                       "the long form has time,object,team,x,y, and may have z and period");
    }
  }

  void add_to(column_mask& mask) const {
    for (const cells* each : {&time_, &object_, &team_, &state_.period, &state_.status}) {
      each->add_to(mask);
    }
    place_.add_to(mask);
  }

  void finish(frame_intake& out) override {
    if (rows_ == 0) return;
    const std::size_t players = open_.players.size();
    out.take(std::exchange(open_, {}), std::exchange(rows_, 0));
    open_.players.reserve(players);
  }
  void save(encoder& out) const override { save_state(out, std::tie(open_, rows_)); }
  void load(decoder& in) override {
    load_state(in, open_);
    load_state(in, rows_);
  }

 private:
  void read_row(const batch& rows, row_index row, frame_intake& out) override {
    const timestamp time = time_of_seconds(time_.number(rows, row));
    const std::int64_t period = state_.period_at(rows, row);
    const auto at = place_.at(rows, row);
    const std::string_view object = object_.text(rows, row);
    if (object.empty()) throw bad_row("it names no object");
    if (period != open_.period || std::chrono::abs(time - open_.time) > frame_tolerance) {
      finish(out);
    }
    if (rows_ == 0) std::tie(open_.time, open_.period) = std::pair(time, period);
    if (same_name(object, "ball")) {
      open_.status = state_.status_at(rows, row);
      if (at) open_.ball = {*at, place_.z.number(rows, row)};
    } else if (const auto side = side_named(team_.text(rows, row)); side && at) {
      open_.players.push_back({out.enrol(*side, object), *side, *at});
    }
    ++rows_;
  }

  /// Nothing for an official.
  static std::optional<std::size_t> side_named(std::string_view team) {
    if (same_name(team, "home")) return 0;
    if (same_name(team, "away")) return 1;
    if (same_name(team, "referee")) return std::nullopt;
    throw bad_row("'team' has to be home or away, not " + in_quotes(team));
  }

  cells time_;
  cells object_;
  cells team_;
  place_cells place_;
  state_cells state_;
  frame open_;
  std::size_t rows_ = 0;
};

struct wide_player {
  std::size_t side = 0;
  std::string label;
  place_cells place;
};

std::vector<wide_player> wide_players(const schema& columns) {
  std::vector<wide_player> players;
  for (const field& each : columns) {
    const std::string name = absl::AsciiStrToLower(each.name);
    const bool is_home = name.starts_with("home_");
    if ((!is_home && !name.starts_with("away_")) || !name.ends_with("_x")) continue;
    const std::string label = each.name.substr(0, name.size() - 2);
    players.push_back({is_home ? 0U : 1U, label, {columns, label + "_"}});
    players.back().place.z = {};
  }
  return players;
}

class wide_reader final : public row_reader {
 public:
  wide_reader(const stage_input& input, std::optional<double> rate_hz)
      : time_(input.columns, {"time", "timestamp"}),
        ball_(input.columns, "ball_"),
        state_(input.columns),
        players_(wide_players(input.columns)) {
    const auto refuse = [&](const std::string& lack, std::string hint) {
      throw user_error(in_quotes(input.name) + " has " + lack, input.where, std::move(hint));
    };
    if (!ball_.x || !ball_.y) refuse("no ball", "the wide form has columns ball_x and ball_y");
    if (players_.empty()) {
      refuse("no players whose team is known", "name their columns as home_7_x and away_11_y");
    }
    for (const wide_player& each : players_) {
      if (!each.place.y) refuse("no column " + in_quotes(each.label + "_y"), "");
    }
    const cells numbers(input.columns, {"frame", "frame_id"});
    if (numbers && (rate_hz || !time_)) {
      time_ = numbers;
      per_second_ = rate_hz.value_or(usual_rate_hz);
    }
    if (!time_) refuse("no time", "add a column 'frame', or 'time' in seconds");
  }

  void add_to(column_mask& mask) const {
    for (const cells* each : {&time_, &state_.period, &state_.status}) each->add_to(mask);
    ball_.add_to(mask);
    for (const wide_player& each : players_) each.place.add_to(mask);
  }

 private:
  void read_row(const batch& rows, row_index row, frame_intake& out) override {
    frame seen{.time = time_of_seconds(time_.number(rows, row) / per_second_),
               .period = state_.period_at(rows, row),
               .status = state_.status_at(rows, row)};
    if (const auto at = ball_.at(rows, row)) seen.ball = {*at, ball_.z.number(rows, row)};
    seen.players.reserve(players_.size());
    for (const wide_player& each : players_) {
      if (const auto at = each.place.at(rows, row)) {
        seen.players.push_back({out.enrol(each.side, each.label), each.side, *at});
      }
    }
    out.take(std::move(seen), 1);
  }

  cells time_;
  double per_second_ = 1;
  place_cells ball_;
  state_cells state_;
  std::vector<wide_player> players_;
};

template <class Reader>
reader_plan plan_of(std::string form, const stage_input& input, const Reader& reader) {
  column_mask columns(input.columns.size());
  reader.add_to(columns);
  return {std::move(form), [reader] { return std::make_unique<Reader>(reader); }, columns};
}

}  // namespace

timestamp time_of_seconds(double seconds) {
  constexpr double latest = 4e9;
  if (std::isnan(seconds)) throw bad_row("it has no time");
  if (std::abs(seconds) > latest) throw bad_row(fmt::format("{} is no time in seconds", seconds));
  return timestamp(std::chrono::microseconds(std::llrint(seconds * 1e6)));
}

bool is_tracking_table(const schema& columns) {
  return find_column(columns, "object") || find_column(columns, "ball_x") ||
         !wide_players(columns).empty();
}

reader_plan plan_table_reader(const stage_input& input, std::optional<double> rate_hz) {
  if (find_column(input.columns, "object")) return plan_of("long", input, long_reader(input));
  if (is_tracking_table(input.columns)) return plan_of("wide", input, wide_reader(input, rate_hz));
  throw user_error(
      in_quotes(input.name) + " is in no known form of tracking data: its columns are " +
          printable(absl::StrJoin(column_names(input.columns), ", "), 80),
      {},
      "the long form has time,object,team,x,y and the wide form ball_x, home_7_x and so on; "
      "Tracab and EPTS need --metadata with their XML; sensor rows have 13 columns, with speeds, "
      "and from a pipe need --metadata with their match file");
}

}  // namespace cep::soccer
