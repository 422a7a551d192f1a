// The records that soccer.running and soccer.heatmap make of sensor rows, made of positions.
#include <map>

#include <cep/stage.hpp>

#include "apps/soccer/cell_times.hpp"
#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/play/frame_ticks.hpp"
#include "apps/soccer/result_columns.hpp"
#include "apps/soccer/running_rows.hpp"
#include "apps/soccer/tracking/position_stream.hpp"
#include "apps/soccer/tracking/venue.hpp"

namespace cep::soccer {
namespace {

enum movement_output : std::uint8_t { spells_output, ticks_output, heat_output, changes_output };

/// As in the sensors' grids, columns run across the pitch and rows along it.
constexpr std::int64_t heat_columns = 16;
constexpr std::int64_t heat_rows = 25;
constexpr std::string_view heat_grid = "16x25";
constexpr std::size_t heat_cells = heat_columns * heat_rows;

struct mover {
  explicit mover(const match& rules) : spells(rules) {}

  spell_tracker spells;
  bool has_run = false;
  cell_times heat{heat_cells};
  timestamp seen = start_of_time;
};

class movement final : public frame_stage {
 public:
  movement(const position_input& columns, std::shared_ptr<const match> rules,
           const stage_context& context)
      : frame_stage(columns, 0),
        rules_(std::move(rules)),
        running_(!context.wanted[spells_output].empty()),
        heat_is_read_(!context.wanted[heat_output].empty()),
        changes_are_read_(!context.wanted[changes_output].empty()) {}

  std::size_t state_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& [id, his] : players_) {
      bytes += his.spells.memory_bytes() + his.heat.totals.memory_bytes();
    }
    return bytes;
  }

 private:
  void on_frame(frame seen) override {
    if (const auto due = clock_.advance(seen.time)) on_tick(*due);
    const tick next = clock_.next();
    for (const player_place& each : seen.players) {
      mover& his = players_.try_emplace(each.id, *rules_).first->second;
      add_heat(his, each.at, seen.time);
      if (!(each.speed >= 0)) continue;
      const row_index only = 0;
      const std::int64_t speed = nearest(std::min(each.speed * 1e6, double{max_speed}));
      his.spells.add_samples({&only, 1}, &seen.time, &speed);
      his.spells.catch_up(next);
      his.has_run = true;
    }
  }

  void on_period_end() override { on_tick(clock_.close()); }

  void add_heat(mover& his, point at, timestamp now) const {
    const timestamp before = std::exchange(his.seen, now);
    const std::int64_t x = sensor_x(at);
    const std::int64_t y = sensor_y(at);
    if (before < now - rules_->silence || !rules_->x.contains(x) || !rules_->y.contains(y)) return;
    const auto part = [](std::int64_t place, extent side, std::int64_t parts) {
      return std::min((place - side.low) * parts / (side.high - side.low), parts - 1);
    };
    const std::int64_t millis = to_millis(to_nanos(now)) - to_millis(to_nanos(before));
    his.heat.since_tick.add(
        part(y, rules_->y, heat_rows) * heat_columns + part(x, rules_->x, heat_columns),
        static_cast<std::int32_t>(millis));
  }

  void on_tick(const tick& due) {
    for (auto& [key, his] : players_) {
      const auto id = static_cast<std::int64_t>(key);
      running_.add(due, id, his.spells);
      his.heat.settle(due.second, added_);
      for (std::size_t window = 0; window < window_count; ++window) {
        const auto add_row = [&](batch_builder& rows) {
          rows.add_row({due.time}, "heatmap", heat_grid, window_names[window], due.ts, id,
                       std::span<const map_entry>(listed_));
        };
        his.heat.list_changes(window, due.second, added_, changes_, listed_);
        if (heat_is_read_) add_row(heat_rows_);
        if (!changes_are_read_) continue;
        if (!his.heat.changes_were_read) his.heat.list_all(window, due.second, listed_);
        add_row(change_rows_);
      }
      his.heat.changes_were_read = changes_are_read_;
    }
  }

  void flush(emitter& out) override {
    out.emit(spells_output, running_.finish_running());
    out.emit(ticks_output, running_.finish_ticks());
    out.emit(heat_output, heat_rows_.finish());
    out.emit(changes_output, change_rows_.finish());
  }

  void save_own(encoder& out) const override {
    save_state(out, clock_);
    out.write_count(players_.size());
    for (const auto& [id, his] : players_) {
      save_state(out, std::tie(id, his.has_run, his.seen, his.heat));
      if (his.has_run) his.spells.save(out);
    }
  }

  void load_own(decoder& in) override {
    load_state(in, clock_);
    for (std::size_t left = in.read_count(); left > 0; --left) {
      mover& his = players_.try_emplace(in.read<std::size_t>(), *rules_).first->second;
      auto state = std::tie(his.has_run, his.seen, his.heat);
      load_state(in, state);
      if (his.has_run) his.spells.load(in);
    }
  }

  std::shared_ptr<const match> rules_;
  frame_ticks clock_;
  /// By id.
  std::map<std::size_t, mover> players_;

  running_rows running_;
  bool heat_is_read_;
  bool changes_are_read_;
  /// Used afresh for each player at each tick.
  std::vector<map_entry> added_;
  sparse_cells changes_{heat_cells};
  std::vector<map_entry> listed_;
  batch_builder heat_rows_{heat_map_columns()};
  batch_builder change_rows_{heat_map_columns()};
};

stage_plan plan_movement(const stage_setup& setup) {
  const venue place = venue_of(setup);
  if (place.game) {
    throw user_error("soccer.movement is for optical tracking", setup.values.where("match"),
                     "sensors have soccer.running and soccer.heatmap");
  }
  require_inputs(setup, 1, "one input, the rows of a soccer.positions stage");
  const position_input columns(setup.inputs[0]);
  return {.outputs = {{"running", running_columns()},
                      {"ticks", running_tick_schema()},
                      {"heatmap", heat_map_columns()},
                      {"changes", heat_map_columns()}},
          .make =
              [columns, rules = rules_of(place)](const stage_context& context) {
                return std::make_unique<movement>(columns, rules, context);
              },
          .description = "follow each player's speed, intensity and place",
          .cost = 2000,
          .files_read = place.files,
          .definition = "movement"};
}

}  // namespace

stage_type movement_type() {
  return {"soccer.movement", "Reports running by intensity, and heat maps, from optical positions.",
          venue_settings(), plan_movement};
}

}  // namespace cep::soccer
