// Times are milliseconds from the first kick-off, since JavaScript cannot hold a `ts`.
#include <fmt/format.h>

#include "apps/soccer/view/view.hpp"
#include "libcep/formats/json_array.hpp"
#include "libcep/formats/json_string.hpp"

namespace cep::soccer {
namespace {

/// No more than these can still be in flight, or fading, within the frames that are kept.
constexpr std::size_t shots_with_frames = 4;

std::int64_t millis_into(const match& game, timestamp time) {
  const auto millis = [](timestamp each) { return floor_divide(to_nanos(each), 1'000'000); };
  return millis(time) - millis(game.halves.front().time.start);
}

std::string match_members(const match& game) {
  const auto goal_text = [](const goal& each) {
    return fmt::format(R"({{"y":{},"posts":[{}]}})", each.y, fmt::join(each.posts, ","));
  };
  const auto half_text = [&](const half& each) {
    return fmt::format(R"({{"start":{},"end":{}}})", millis_into(game, each.time.start),
                       millis_into(game, each.time.end));
  };
  return fmt::format(
      R"("x":[{},{}],"y":[{},{}],"goals":{},"halves":{},"teams":{},"windows":{},"bands":{})",
      game.x.low, game.x.high, game.y.low, game.y.high, json_array(game.goals, goal_text),
      json_array(game.halves, half_text), json_array(game.team_names, json_string),
      json_array(window_names, json_string), json_array(band_names, json_string));
}

template <class Table>
std::string numbers_by_window(const Table& table) {
  return json_array(table,
                    [](const auto& row) { return fmt::format("[{}]", fmt::join(row, ",")); });
}

std::string shots_text(const match& game, const std::deque<shown_shot>& shots) {
  return json_array(shots, [&](const shown_shot& each) {
    return fmt::format(
        R"({{"id":{},"player":{},"start":{},"end":{},"from":[{},{}],"to":[{},{}],"kmh":{:.0f}}})",
        each.id, each.player_id, millis_into(game, each.start), millis_into(game, each.end),
        each.from.x, each.from.y, each.to.x, each.to.y, static_cast<double>(each.speed) * 3.6e-6);
  });
}

std::string spot_text(const spot& each) {
  return fmt::format("[{},{},{},{}]", each.id, each.x, each.y, each.z);
}

struct chosen_map {
  std::string grid;
  std::int64_t player_id = 0;
  std::size_t window = 0;
  std::vector<std::int32_t> millis;
};

std::string map_text(const chosen_map& map) {
  std::string cells;
  for (std::size_t cell = 0; cell < map.millis.size(); ++cell) {
    if (map.millis[cell] == 0) continue;
    cells += fmt::format(R"({}"{}":{})", cells.empty() ? "" : ",", cell, map.millis[cell]);
  }
  return fmt::format(R"({{"grid":{},"win":"{}","player":{},"cell_times":{{{}}}}})",
                     json_string(map.grid), window_names.at(map.window), map.player_id, cells);
}

}  // namespace

std::string game_as_json(game_state& state) {
  std::unique_lock lock(state.mutex);
  game_totals totals = state.totals;
  std::vector<std::string> grids;
  grids.reserve(state.heat.size());
  for (const auto& each : state.heat) grids.push_back(each.second.grid);
  lock.unlock();

  const match& game = *state.game;
  const auto player_text = [&](const player& each) {
    const player_figures& figures = totals.players[each.id];
    return fmt::format(
        R"({{"id":{},"side":{},"name":{},"possession":{},"hits":{},"decimetres":{}}})", each.id,
        each.side, json_string(each.name), figures.possession_millis, figures.hits,
        numbers_by_window(figures.decimetres));
  };
  return fmt::format(R"({{{},"players":{},"possession":{},"shots":{},"grids":{}}})",
                     match_members(game), json_array(game.players, player_text),
                     numbers_by_window(totals.team_millis), shots_text(game, totals.shots),
                     json_array(grids, json_string));
}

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

  const auto frame_text = [&](const std::shared_ptr<const game_frame>& each) {
    return fmt::format(R"({{"time":{},"in_play":{},"holder":{},"people":{},"balls":{}}})",
                       millis_into(game, each->time), game.play_stops(each->time) > each->time,
                       each->holder, json_array(each->people, spot_text),
                       json_array(each->balls, spot_text));
  };
  return fmt::format(R"({{"went_back":{},"frames":{},"shots":{}}})", went_back,
                     json_array(frames, frame_text), shots_text(game, latest));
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
  return json_array(chosen, map_text);
}

}  // namespace cep::soccer
