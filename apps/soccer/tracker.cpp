// The running tracker: follows the players that its instance owns, and reports on them each tick.
#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/running_rows.hpp"

namespace cep::soccer {
namespace {

enum tracker_output : std::uint8_t { running_output, running_ticks_output };

using speed_columns = integer_columns<2>;

class tracker final : public ticking_stage {
 public:
  tracker(const std::shared_ptr<const match>& played, std::int64_t rate_hz,
          const speed_columns& columns, const stage_context& context)
      : ticking_stage(played, rate_hz),
        columns_(columns),
        wearers_(game(), no_player,
                 [&](const sensor& each) {
                   const bool leg = each.kind == sensor_kind::leg;
                   return leg ? game().player_index(each.player_id) : no_player;
                 }),
        outputs_(context.wanted.size()),
        rows_(!context.wanted[running_output].empty()),
        players_(game().players.size()) {}

  std::size_t state_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& each : players_) bytes += each ? each->memory_bytes() : 0;
    return bytes;
  }

 private:
  static constexpr std::size_t no_player = SIZE_MAX;

  void on_rows(const batch& given, const tick& next, emitter& /*out*/) override {
    const batch rows = columns_.complete(given);
    const auto [sid, speed] = columns_.of(rows);
    const auto times = rows.times();
    const auto wearers = wearers_.by_id();
    // An instance often has one player, whose rows are then one run.
    const row_index* const end = rows.rows().data() + rows.size();
    for (const row_index* row = rows.rows().data(); row != end;) {
      const std::size_t index = wearers[sid[*row]];
      const row_index* run_end = row + 1;
      while (run_end != end && wearers[sid[*run_end]] == index) ++run_end;
      if (index != no_player) player_at(index).add_samples({row, run_end}, times.data(), speed);
      row = run_end;
    }
    for (const auto& each : players_) {
      if (each) each->catch_up(next);
    }
  }

  spell_tracker& player_at(std::size_t index) {
    std::unique_ptr<spell_tracker>& found = players_[index];
    if (!found) [[unlikely]] {
      found = std::make_unique<spell_tracker>(game());
    }
    return *found;
  }

  std::size_t on_tick(const tick& now) override {
    std::size_t made = 0;
    for (std::size_t index = 0; index < players_.size(); ++index) {
      if (!players_[index]) continue;
      made += rows_.add(now, game().players[index].id, *players_[index]);
    }
    return made;
  }

  void flush(emitter& out) override {
    out.emit(running_output, rows_.finish_running());
    emit_ticks(rows_.finish_ticks(), running_ticks_output, outputs_, out);
  }

  void save_entries(state_writer& out) const override {
    for (std::size_t index = 0; index < players_.size(); ++index) {
      if (!players_[index]) continue;
      const std::int64_t id = game().players[index].id;
      encoder& entry = out.keyed(partition_key_of(id));
      entry.write(id);
      players_[index]->save(entry);
    }
  }

  void load_entry(decoder& entry) override {
    player_at(game().player_index(entry.read<std::int64_t>())).load(entry);
  }

  speed_columns columns_;
  sensor_table<std::size_t> wearers_;
  std::size_t outputs_;
  running_rows rows_;
  /// By player; null until he is seen.
  std::vector<std::unique_ptr<spell_tracker>> players_;
};

stage_plan plan_tracker(const stage_setup& setup) {
  const auto game = match_of(setup);
  const std::int64_t rate_hz = rate_of(setup);
  const stage_input& input = sensor_input(setup);
  const speed_columns columns(input, {"sid", "ground_speed"});
  stage_plan plan{
      .outputs = {{"running", running_columns(), tie_source::own}},
      .make =
          [=](const stage_context& context) {
            return std::make_unique<tracker>(game, rate_hz, columns, context);
          },
      .spread = distribution::keyed,
      .keys = {{input.require("player_id", data_type::bigint)}},
      .reads = [=](std::size_t, const std::vector<column_mask>&) { return columns.mask(); },
      .description = "follow each player's speed and intensity",
      .cost = 17,
      .files_read = game->files,
      .definition = players_and_halves(*game)};
  add_tick_outputs(plan, {"ticks", running_tick_schema(), tie_source::own}, rate_hz);
  return plan;
}

}  // namespace

stage_type tracker_type() {
  return {"soccer.running",
          "Follows each player's speed, and reports his running by intensity.",
          {match_setting(), rate_setting()},
          plan_tracker};
}

}  // namespace cep::soccer
