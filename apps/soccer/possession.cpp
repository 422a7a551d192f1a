// Sums the ticks of ball contact into possession: by player over the game, by team for each window.
#include <map>

#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/sliding_totals.hpp"
#include "apps/soccer/ticks.hpp"

namespace cep::soccer {
namespace {

enum possession_output : std::uint8_t { players_output, teams_output };

using contact_tick_inputs = integer_columns<5>;

const schema player_columns = {
    {"query", data_type::varchar}, tick_ts(), {"player_id"}, {"time"}, {"hits"}};
const schema team_columns = {{"query", data_type::varchar},
                             {"win", data_type::varchar},
                             tick_ts(),
                             {"team_id", data_type::varchar},
                             {"time"},
                             {"time_percent", data_type::real}};

struct time_on_ball {
  std::int64_t nanoseconds = 0;
  std::int64_t hits = 0;
};

class possession_totals final : public tick_reader {
 public:
  possession_totals(const contact_tick_inputs& columns, std::size_t team_column)
      : tick_reader(columns.indexes()[0]), columns_(columns), team_column_(team_column) {}

  std::size_t state_bytes() const override { return teams_.memory_bytes() + 64 * players_.size(); }

 private:
  void on_rows(const batch& rows) override {
    const auto [ts, second, player_id, nanoseconds, hits] = columns_.of(rows);
    const column& team = rows.column_at(team_column_);
    for (const row_index row : rows.rows()) {
      time_on_ball& total = players_[player_id[row]];
      total.nanoseconds += nanoseconds[row];
      total.hits += hits[row];
      teams_.add(second[row], team.text(row) == team_ids[0] ? 0 : 1, nanoseconds[row]);
    }
    teams_.slide(second[rows.rows().back()]);
  }

  void on_tick(timestamp time, std::int64_t ts) override {
    for (const auto& [id, total] : players_) {
      player_rows_.add_row({time}, "possession", ts, id, to_millis(total.nanoseconds), total.hits);
    }
    for (std::size_t side = 0; side < team_ids.size(); ++side) {
      for (std::size_t window = 0; window < window_count; ++window) {
        const std::array held{teams_.of(window, 0), teams_.of(window, 1)};
        const auto both = static_cast<double>(held[0] + held[1]);
        const double percent = both == 0 ? 0 : 100 * static_cast<double>(held[side]) / both;
        team_rows_.add_row({time}, "team_possession", window_names[window], ts, team_ids[side],
                           to_millis(held[side]), percent);
      }
    }
  }

  void flush(emitter& out) override {
    out.emit(players_output, player_rows_.finish());
    out.emit(teams_output, team_rows_.finish());
  }

  void save_totals(encoder& out) const override {
    teams_.save(out);
    out.write_count(players_.size());
    for (const auto& [id, total] : players_) {
      out.write(id);
      out.write(total);
    }
  }

  void load_totals(decoder& in) override {
    teams_.load(in);
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const auto id = in.read<std::int64_t>();
      players_[id] = in.read<time_on_ball>();
    }
  }

  contact_tick_inputs columns_;
  std::size_t team_column_;
  std::map<std::int64_t, time_on_ball> players_;
  sliding_totals teams_{team_ids.size()};
  batch_builder player_rows_{player_columns};
  batch_builder team_rows_{team_columns};
};

stage_plan plan_possession(const stage_setup& setup) {
  require_inputs(setup, 1, "one input, the 'ticks' of a soccer.ball_contact stage");
  const stage_input& input = setup.inputs[0];
  const contact_tick_inputs columns(input, {"ts", "match_second", "player_id", "time_ns", "hits"});
  const std::size_t team = input.require("team", data_type::varchar);
  return {
      .outputs = {{"players", player_columns}, {"teams", team_columns}},
      .make =
          [=](const stage_context&) { return std::make_unique<possession_totals>(columns, team); },
      .description = "sum possession by player, and by team over five windows",
      .cost = 0.3};
}

}  // namespace

stage_type possession_type() {
  return {"soccer.possession",
          "Sums the ticks of ball contact into possession by player and by team.",
          {},
          plan_possession};
}

}  // namespace cep::soccer
