#include "apps/soccer/view/result_readers.hpp"

#include <cep/document.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/report/figures.hpp"

namespace cep::soccer {
namespace {

constexpr std::size_t shots_kept = 200;
constexpr std::int64_t most_cells = 1 << 16;

/// The size of `names` if it is not among them. SQL can make any rows, so nothing is assumed.
template <class Names>
std::size_t index_among(const Names& names, std::string_view name) {
  return static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
}

template <std::size_t Count>
std::vector<std::size_t> listed(const integer_columns<Count>& integers,
                                std::vector<std::size_t> others = {}) {
  others.insert(others.end(), integers.indexes().begin(), integers.indexes().end());
  return others;
}

result_reader shot_reader(const stage_input& input) {
  const integer_columns<5> columns(input, {"shot_id", "player_id", "x", "y", "v"});
  return {listed(columns), [=](const batch& rows, game_state& state) {
            const auto [id, player_id, x, y, v] = columns.of(rows);
            auto& shots = state.totals.shots;
            for (const row_index row : rows.rows()) {
              const timestamp time = rows.times()[row];
              const spot place{.x = x[row], .y = y[row]};
              if (shots.empty() || shots.back().id != id[row]) {
                shots.push_back({id[row], player_id[row], time, time, place, place, v[row]});
              }
              shots.back().end = time;
              shots.back().to = place;
              if (shots.size() > shots_kept) shots.pop_front();
            }
          }};
}

result_reader possession_reader(const stage_input& input) {
  const integer_columns<3> columns(input, {"player_id", "time", "hits"});
  return {listed(columns), [=](const batch& rows, game_state& state) {
            const auto [player_id, time, hits] = columns.of(rows);
            for (const row_index row : rows.rows()) {
              player_figures& figures = state.totals.players[player_id[row]];
              figures.possession_millis = time[row];
              figures.hits = hits[row];
            }
          }};
}

result_reader team_reader(const stage_input& input) {
  const std::size_t win = input.require("win", data_type::varchar);
  const std::size_t team = input.require("team_id", data_type::varchar);
  const std::size_t time = input.require("time", data_type::bigint);
  // A query of the user's may give the times alone.
  const auto percent = find_column(input.columns, "time_percent");
  std::vector<std::size_t> columns = {win, team, time};
  if (percent) columns.push_back(input.require("time_percent", data_type::real));
  return {columns, [=](const batch& rows, game_state& state) {
            for (const row_index row : rows.rows()) {
              const std::size_t window = index_among(window_names, rows.column_at(win).text(row));
              const std::size_t side = index_among(team_ids, rows.column_at(team).text(row));
              if (window == window_count || side == team_ids.size()) continue;
              state.totals.team_millis[window][side] = rows.column_at(time).integers()[row];
              if (percent) {
                state.totals.team_percent[window][side] = rows.column_at(*percent).reals()[row];
              } else {
                share_possession(state.totals, window);
              }
            }
          }};
}

result_reader running_reader(const stage_input& input) {
  std::vector<std::size_t> columns;
  columns.reserve(band_count + 2);
  for (const std::string_view band : band_names) {
    columns.push_back(input.require(std::string(band) + "_distance", data_type::real));
  }
  const std::size_t win = columns.emplace_back(input.require("win", data_type::varchar));
  const std::size_t who = columns.emplace_back(input.require("player_id", data_type::bigint));
  return {columns, [=](const batch& rows, game_state& state) {
            for (const row_index row : rows.rows()) {
              const std::size_t window = index_among(window_names, rows.column_at(win).text(row));
              if (window == window_count) continue;
              const std::int64_t id = rows.column_at(who).integers()[row];
              std::array<double, band_count> metres{};
              for (std::size_t band = 0; band < band_count; ++band) {
                const double run = rows.column_at(columns[band]).reals()[row];
                metres[band] = run > 0 ? std::min(run, 1e12) : 0;
                state.totals.players[id].decimetres[window][band] = nearest(metres[band] * 10);
              }
              state.totals.metres[id][window] = whole_metres(metres);
            }
          }};
}

void change_cells(std::vector<std::int32_t>& millis, std::span<const map_entry> changes) {
  for (const auto [cell, time] : changes) {
    if (cell < 0 || cell >= most_cells) continue;
    const auto index = static_cast<std::size_t>(cell);
    if (index >= millis.size()) millis.resize(index + 1);
    millis[index] = static_cast<std::int32_t>(std::clamp<std::int64_t>(time, 0, INT32_MAX));
  }
}

result_reader heat_reader(const stage_input& input) {
  const std::size_t grid = input.require("grid", data_type::varchar);
  const std::size_t win = input.require("win", data_type::varchar);
  const std::size_t who = input.require("player_id", data_type::bigint);
  const std::size_t cells = input.require("cell_times", data_type::map);
  return {{grid, win, who, cells}, [=, stream = input.name](const batch& rows, game_state& state) {
            heat_maps& maps = state.heat[stream];
            for (const row_index row : rows.rows()) {
              // A reload that changes a stage's grid starts its maps again.
              const std::string_view name = rows.column_at(grid).text(row);
              if (name != maps.grid) maps = {std::string(name)};
              const std::size_t window = index_among(window_names, rows.column_at(win).text(row));
              if (window == window_count) continue;
              change_cells(maps.cells[{rows.column_at(who).integers()[row], window}],
                           rows.column_at(cells).entries(row));
            }
          }};
}

result_reader result_reader_for(const stage_input& input) {
  const auto has = [&](std::string_view name) {
    return find_column(input.columns, name).has_value();
  };
  if (has("shot_id")) return shot_reader(input);
  if (has("cell_times")) return heat_reader(input);
  if (has("sprint_distance")) return running_reader(input);
  if (has("team_id")) return team_reader(input);
  if (has("hits")) return possession_reader(input);
  throw user_error("the pitch cannot show " + in_quotes(input.name), input.where,
                   "it shows shots, possession, running totals and the 'changes' of heat maps");
}

}  // namespace

result_readers::result_readers(std::span<const stage_input> inputs) {
  for (const stage_input& input : inputs) {
    readers_.push_back(result_reader_for(input));
    names_.insert(input.name);
  }
}

column_mask result_readers::mask(std::size_t input) const {
  return mask_of(readers_[input].columns);
}

void result_readers::read(std::size_t input, const batch& rows, game_state& state) const {
  const batch complete = without_nulls(rows, readers_[input].columns);
  const std::lock_guard lock(state.mutex);
  readers_[input].read(complete, state);
}

void result_readers::load(decoder& in, game_state& state) const {
  const std::lock_guard lock(state.mutex);
  load_results(state, in);
  std::erase_if(state.heat, [&](const auto& each) { return !names_.contains(each.first); });
}

}  // namespace cep::soccer
