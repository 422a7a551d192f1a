// Times are milliseconds from the first kick-off, or from 0 if no halves are known beforehand,
// since JavaScript cannot hold a `ts`.
#include <algorithm>
#include <cmath>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cep/document.hpp>
#include <fmt/format.h>

#include "apps/soccer/view/view.hpp"

namespace cep::soccer {
namespace {

namespace json = boost::json;

/// No more than these can still be in flight, or fading, within the frames that are kept.
constexpr std::size_t shots_with_frames = 4;

std::int64_t millis_into(const match& game, timestamp time) {
  const auto millis = [](timestamp each) { return floor_divide(to_nanos(each), 1'000'000); };
  return millis(time) - (game.halves.empty() ? 0 : millis(game.halves.front().time.start));
}

template <class Items, class Convert>
json::array array_of(const Items& items, const Convert& convert) {
  json::array converted;
  converted.reserve(std::size(items));
  for (const auto& item : items) converted.emplace_back(convert(item));
  return converted;
}

template <class Numbers>
json::array numbers_of(const Numbers& numbers) {
  return json::array(numbers.begin(), numbers.end());
}

/// Boost.JSON lets bytes that are not UTF-8 through, which no browser would parse.
json::string text_of(std::string_view bytes) {
  json::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    text.append(length == 0 ? std::string_view("\ufffd") : bytes.substr(0, length));
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

/// The places of the goals are the only fractions, and Boost.JSON would write 1.5 as 1.5E0. So they
/// are written here, in place of the first member "goals" of `game_text`, which is null.
std::string with_goals(std::string game_text, const match& game) {
  const auto goal_text = [](const goal& each) {
    return fmt::format(R"({{"y":{},"posts":[{}]}})", each.y, fmt::join(each.posts, ","));
  };
  constexpr std::string_view member = R"("goals":null)";
  return game_text.replace(
      game_text.find(member), member.size(),
      fmt::format(R"("goals":[{},{}])", goal_text(game.goals[0]), goal_text(game.goals[1])));
}

std::int64_t millis_into(const match& game, std::int64_t ts) {
  return millis_into(game, from_nanos(floor_divide(ts, 1000)));
}

/// `known` has the halves and the players.
json::object match_members(const match& game, const match_figures& known) {
  const auto half_object = [&](const auto& numbered) {
    const period_figures& each = numbered.second;
    return json::object{{"number", numbered.first},
                        {"start", millis_into(game, each.start)},
                        {"end", each.end ? json::value(millis_into(game, *each.end)) : nullptr},
                        {"clock", known.clock_at(each.start)}};
  };
  return {{"x", json::array{game.x.low, game.x.high}},
          {"y", json::array{game.y.low, game.y.high}},
          {"goals", nullptr},
          {"halves", array_of(known.periods, half_object)},
          {"halves_are_known", !game.halves.empty()},
          {"teams", array_of(game.team_names, text_of)},
          {"windows", array_of(window_names, text_of)},
          {"bands", array_of(band_names, text_of)}};
}

json::array place_array(const match& game, point at) {
  return {sensor_x(at) + (game.x.low + game.x.high) / 2,
          sensor_y(at) + (game.y.low + game.y.high) / 2};
}

json::object report_object(const match& game, const match_figures& figures) {
  const auto team_object = [&](std::size_t side) {
    const team_report team = figures.team(side);
    return json::object{{"name", text_of(team.name)},
                        {"goals", team.goals},
                        {"shots", team.shots},
                        {"xg", xg_text(team.xg)},
                        {"passes", passes_text(team.passes)}};
  };
  const auto attempt_object = [&](const shot_report& each) {
    return json::object{{"player", each.player_id},
                        {"start", millis_into(game, each.ts)},
                        {"seconds", whole_seconds(figures.clock_at(each.ts))},
                        {"from", place_array(game, each.from)},
                        {"to", place_array(game, each.to)},
                        {"kmh", whole_number(each.kmh)},
                        {"xg", xg_text(each.xg)},
                        {"outcome", text_of(each.outcome_in_words())}};
  };
  return {{"teams", json::array{team_object(0), team_object(1)}},
          {"attempts", array_of(figures.attempts, attempt_object)}};
}

template <class Table>
json::array numbers_by_window(const Table& table) {
  return array_of(table, numbers_of<typename Table::value_type>);
}

json::array shots_array(const match& game, const std::deque<shown_shot>& shots) {
  return array_of(shots, [&](const shown_shot& each) {
    return json::object{{"id", each.id},
                        {"player", each.player_id},
                        {"start", millis_into(game, each.start)},
                        {"end", millis_into(game, each.end)},
                        {"from", json::array{each.from.x, each.from.y}},
                        {"to", json::array{each.to.x, each.to.y}},
                        {"kmh", whole_number(kmh_of_sensor(each.speed))}};
  });
}

json::array spot_array(const spot& each) { return {each.id, each.x, each.y, each.z}; }

/// What is left out stands for all.
struct heat_choice {
  std::optional<std::string> grid;
  std::optional<std::string> window;
  std::optional<std::int64_t> player_id;
};

struct chosen_map {
  std::string grid;
  std::int64_t player_id = 0;
  std::size_t window = 0;
  std::vector<std::int32_t> millis;
};

json::object map_object(const chosen_map& map) {
  json::object cells;
  for (std::size_t cell = 0; cell < map.millis.size(); ++cell) {
    if (map.millis[cell] != 0) cells.emplace(std::to_string(cell), map.millis[cell]);
  }
  return {{"grid", text_of(map.grid)},
          {"win", text_of(window_names.at(map.window))},
          {"player", map.player_id},
          {"cell_times", std::move(cells)}};
}

std::string game_as_json(game_state& state, const std::shared_ptr<report_state>& report) {
  std::unique_lock lock(state.mutex);
  game_totals totals = state.totals;
  std::vector<std::string> grids;
  grids.reserve(state.heat.size());
  for (const auto& each : state.heat) grids.push_back(each.second.grid);
  lock.unlock();

  const match& game = *state.game;
  const match_figures reported = report ? report->copy() : match_figures();
  match_figures known = reported;
  if (!game.halves.empty()) {
    known.periods.clear();
    known.describe(game);
  }
  std::vector<const player_report*> listed;
  listed.reserve(known.players.size());
  for (const auto& [id, his] : known.players) listed.push_back(&his);
  std::ranges::stable_sort(listed, {}, &player_report::shirt_number);
  json::array players;
  for (const player_report* each : listed) {
    const player_report& his = *each;
    const std::int64_t id = his.who.id;
    const player_figures& figures = totals.players[id];
    players.push_back(json::object{{"id", id},
                                   {"side", his.who.side},
                                   {"name", text_of(his.name())},
                                   {"shirt", text_of(his.badge())},
                                   {"possession", figures.possession_millis},
                                   {"possession_seconds", whole_seconds(figures.possession_millis)},
                                   {"hits", figures.hits},
                                   {"passes", json::array{his.passes.completed, his.passes.tried}},
                                   {"metres", numbers_of(totals.metres[id])},
                                   {"decimetres", numbers_by_window(figures.decimetres)}});
  }
  json::object whole = match_members(game, known);
  whole["players"] = std::move(players);
  whole["possession"] = numbers_by_window(totals.team_millis);
  whole["shares"] =
      array_of(totals.team_percent, [](const auto& both) { return array_of(both, percent_text); });
  whole["report"] = report ? json::value(report_object(game, reported)) : nullptr;
  whole["shots"] = shots_array(game, totals.shots);
  whole["grids"] = array_of(grids, text_of);
  return with_goals(json::serialize(whole), game);
}

/// With no time, or if the run went back to a checkpoint before it, there is just the latest frame.
std::string frames_as_json(game_state& state, std::optional<std::int64_t> after_millis) {
  const match& game = *state.game;
  std::unique_lock lock(state.mutex);
  const auto& all = state.frames;
  const bool went_back =
      after_millis && !all.empty() && millis_into(game, all.back()->time) < *after_millis;
  if (went_back) after_millis.reset();
  const auto first = std::partition_point(all.begin(), all.end(), [&](const auto& each) {
    return after_millis ? millis_into(game, each->time) <= *after_millis : each != all.back();
  });
  const std::vector frames(first, all.end());
  const auto& shots = state.totals.shots;
  const std::deque latest(
      shots.end() - static_cast<std::ptrdiff_t>(std::min(shots.size(), shots_with_frames)),
      shots.end());
  lock.unlock();

  const auto frame_object = [&](const std::shared_ptr<const game_frame>& each) {
    return json::object{{"time", millis_into(game, each->time)},
                        {"in_play", each->in_play},
                        {"holder", each->holder},
                        {"people", array_of(each->people, spot_array)},
                        {"balls", array_of(each->balls, spot_array)}};
  };
  return json::serialize(json::object{{"went_back", went_back},
                                      {"frames", array_of(frames, frame_object)},
                                      {"shots", shots_array(game, latest)}});
}

std::string heat_as_json(game_state& state, const heat_choice& choice) {
  std::vector<chosen_map> chosen;
  std::unique_lock lock(state.mutex);
  for (const auto& stream : state.heat) {
    const heat_maps& maps = stream.second;
    if (choice.grid && *choice.grid != maps.grid) continue;
    for (const auto& [key, millis] : maps.cells) {
      if (choice.player_id.value_or(key.first) != key.first) continue;
      if (choice.window && *choice.window != window_names.at(key.second)) continue;
      chosen.push_back({maps.grid, key.first, key.second, millis});
    }
  }
  lock.unlock();
  return json::serialize(array_of(chosen, map_object));
}

std::optional<std::int64_t> whole_parameter(const view_request& asked, std::string_view name) {
  const auto text = asked.parameter(name);
  if (!text) return std::nullopt;
  if (const auto number = parse_bigint(*text)) return number;
  throw user_error(in_quotes(name) + " has to be a whole number, not " + in_quotes(*text));
}

}  // namespace

std::optional<std::string> answer_pitch(const game_screen& screen,
                                        const latest<report_state>& report,
                                        const view_request& asked) {
  const auto state = screen.shown();
  if (asked.path == "/view/game") return state ? game_as_json(*state, report.shown()) : "null";
  if (!state) return std::nullopt;
  if (asked.path == "/view/frames") return frames_as_json(*state, whole_parameter(asked, "after"));
  if (asked.path != "/view/heat") return std::nullopt;
  return heat_as_json(
      *state, {asked.parameter("grid"), asked.parameter("win"), whole_parameter(asked, "player")});
}

}  // namespace cep::soccer
