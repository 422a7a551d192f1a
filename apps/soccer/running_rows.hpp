// Turns what a player's spell_tracker has confirmed into the rows of `running` and of `ticks`.
#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/running_ticks.hpp"

namespace cep::soccer {

inline schema running_columns() {
  return {{"query", data_type::varchar},     {"ts_start", data_type::bigint},
          {"ts_stop", data_type::bigint},    {"player_id", data_type::bigint},
          {"intensity", data_type::varchar}, {"distance", data_type::real},
          {"speed", data_type::real}};
}

inline schema running_tick_schema() {
  schema columns;
  for (const std::string_view name : running_tick_columns) columns.push_back({std::string(name)});
  columns[0] = tick_ts();
  return columns;
}

inline double kilometres_per_hour(effort run) {
  const double metres_per_second =
      static_cast<double>(run.nanometres) / static_cast<double>(run.nanoseconds);
  return std::round(metres_per_second * 3600) / 1000;
}

/// Gathers rows of the `ticks` output. A tracker's batch is a row or two of many columns, so they
/// all share one allocation.
class tick_rows {
 public:
  void add(timestamp time, const running_tick& row) {
    times_.push_back(time);
    ties_.push_back(static_cast<std::uint64_t>(row.player_id));
    rows_.push_back(std::bit_cast<running_tick_values>(row));
  }

  batch finish() {
    const std::size_t count = rows_.size();
    if (count == 0) return {};
    buffer<std::int64_t> values(count * running_tick_columns.size());
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t i = 0; i < rows_[row].size(); ++i) values[i * count + row] = rows_[row][i];
    }
    rows_.clear();
    const shared_span<std::int64_t> shared = values.share();
    std::vector<column> columns;
    columns.reserve(running_tick_columns.size());
    for (std::size_t first = 0; first < shared.size(); first += count) {
      columns.emplace_back(data_type::bigint, shared.slice(first, count));
    }
    return {std::move(columns), {times_.share(), ties_.share()}};
  }

 private:
  std::vector<running_tick_values> rows_;
  buffer<timestamp> times_;
  buffer<std::uint64_t> ties_;
};

class running_rows {
 public:
  explicit running_rows(bool running_is_read) : running_is_read_(running_is_read) {}

  /// Reports on a player, and says how many rows that makes.
  std::size_t add(const tick& now, std::int64_t player_id, spell_tracker& spells) {
    spells.report(now, report_);
    running_tick summed{now.ts, now.second, player_id, 0, report_.older, {}};
    for (const auto& [run, band] : report_.confirmed) {
      if (summed.first_band == 0) summed.first_band = static_cast<std::int64_t>(band) + 1;
      summed.bands[band] += run.size();
      if (!running_is_read_) continue;
      running_.add_row({now.time, static_cast<std::uint64_t>(player_id)}, "running",
                       now.ts_of(run.start), now.ts_of(run.stop), player_id, band_names[band],
                       to_metres(run.nanometres), kilometres_per_hour(run.size()));
    }
    ticks_.add(now.time, summed);
    return 1 + report_.confirmed.size();
  }

  batch finish_running() { return running_.finish(); }
  batch finish_ticks() { return ticks_.finish(); }

 private:
  bool running_is_read_;
  running_report report_;
  batch_builder running_{running_columns()};
  tick_rows ticks_;
};

}  // namespace cep::soccer
