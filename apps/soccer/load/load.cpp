// Sums up each player's period: how much and how hard he ran, and where he was.
#include <bit>
#include <deque>
#include <map>

#include <cep/stage.hpp>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/load/territory.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/running_ticks.hpp"
#include "apps/soccer/tracking/position_stream.hpp"
#include "apps/soccer/tracking/venue.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

enum load_input : std::uint8_t { ticks_input, positions_input };

using load_tick_columns = integer_columns<running_tick_columns.size()>;

/// A top speed has to be held for so long, so that one bad frame is none.
constexpr duration top_speed_hold = 400ms;
/// An acceleration gains so many m/s within that time, and ends when it gains under half as much.
constexpr double least_gain = 2;
constexpr duration gain_time = 1s;
/// Gains are of a speed that lags by so many seconds, so that noise makes none.
constexpr double steadying = 0.12;
constexpr duration longest_unseen = 1s;

schema player_period_columns(const schema& own) {
  schema columns = {{"query", data_type::varchar},
                    {"ts"},
                    {"period"},
                    {"player_id"},
                    {"player", data_type::varchar},
                    {"team_id", data_type::varchar}};
  columns.insert(columns.end(), own.begin(), own.end());
  return columns;
}

const schema load_columns = player_period_columns({{"time"},
                                                   {"distance", data_type::real},
                                                   {"high_speed_distance", data_type::real},
                                                   {"top_speed", data_type::real},
                                                   {"sprints"},
                                                   {"accelerations"},
                                                   {"decelerations"}});
const schema territory_columns =
    player_period_columns({{"grid", data_type::varchar}, {"cell_times", data_type::map}});

/// Counts the times that something begins.
struct episodes {
  std::int64_t count = 0;
  bool is_on = false;

  auto fields() { return std::tie(count, is_on); }
  void update(bool begins, bool ends) {
    if (begins && !is_on) ++count;
    is_on = begins || (is_on && !ends);
  }
};

/// In m/s.
struct timed_speed {
  timestamp time;
  double measured = 0;
  double steady = 0;

  auto fields() { return std::tie(time, measured, steady); }
};

struct cell_millis {
  std::array<std::int32_t, territory_cells> by_cell{};
};

struct player_load {
  std::size_t side = 0;
  timestamp seen = start_of_time;
  /// His speeds of the last second, with no gap among them.
  std::deque<timed_speed> speeds;
  double top_speed = 0;
  timestamp slower_at;
  episodes sprints;
  episodes accelerations;
  episodes decelerations;
  cell_millis millis;

  auto fields() {
    return std::tie(side, seen, speeds, top_speed, slower_at, sprints, accelerations, decelerations,
                    millis);
  }
};

class load_stage final : public frame_stage {
 public:
  load_stage(const load_tick_columns& ticks, const position_input& columns, const venue& place)
      : frame_stage(columns, positions_input),
        ticks_(ticks),
        pitch_(place.pitch),
        rules_(rules_of(place)->running) {}

  auto fields() { return std::tie(players_, runs_, period_, home_attacks_, last_); }
  std::size_t state_bytes() const override { return players_.size() * sizeof(player_load); }

 private:
  void on_other_rows(std::size_t /*input*/, const batch& given) override {
    const batch rows = ticks_.complete(given);
    const auto columns = ticks_.of(rows);
    for (const row_index row : rows.rows()) {
      running_tick_values values;
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = columns[i][row];
      const auto run = std::bit_cast<running_tick>(values);
      auto& sums = runs_[run.player_id];
      for (std::size_t band = 0; band < band_count; ++band) sums[band] += run.bands[band];
    }
  }

  void on_frame(frame seen) override {
    std::tie(period_, home_attacks_, last_) = std::tuple(seen.period, seen.home_attacks, seen.time);
    for (const player_place& each : seen.players) {
      player_load& his = players_[each.id];
      his.side = each.side;
      const timestamp before = std::exchange(his.seen, seen.time);
      const bool follows = before >= seen.time - longest_unseen;
      if (follows && pitch_.beyond(each.at) <= 0) {
        his.millis.by_cell[territory_cell(each.at, pitch_)] +=
            static_cast<std::int32_t>(to_millis(to_nanos(seen.time)) - to_millis(to_nanos(before)));
      }
      if (!follows || !(each.speed >= 0)) his.speeds.clear();
      if (each.speed >= 0) add_speed(his, each.speed, seen.time);
    }
  }

  void add_speed(player_load& his, double speed, timestamp now) const {
    auto& speeds = his.speeds;
    const double sprint_speed = rules_.band_tops[band_count - 2] / 1e6;
    const double high_speed = rules_.band_tops[band_count - 3] / 1e6;
    if (speeds.empty() || speed <= sprint_speed) his.slower_at = now;
    his.sprints.update(speed > sprint_speed && now >= his.slower_at + rules_.shortest_spell,
                       speed <= high_speed);

    const timed_speed before = speeds.empty() ? timed_speed{now, speed, speed} : speeds.back();
    const double step = in_seconds(now - before.time);
    speeds.push_back(
        {now, speed, before.steady + (speed - before.steady) * step / (step + steadying)});
    while (speeds.size() > 2 && speeds[1].time <= now - gain_time) speeds.pop_front();
    const double gain = speeds.back().steady - speeds.front().steady;
    his.accelerations.update(gain >= least_gain, gain < least_gain / 2);
    his.decelerations.update(-gain >= least_gain, -gain < least_gain / 2);

    double held = speed;
    for (auto each = speeds.rbegin(); each != speeds.rend() && held > his.top_speed; ++each) {
      held = std::min(held, each->measured);
      if (each->time <= now - top_speed_hold) his.top_speed = std::max(his.top_speed, held);
    }
  }

  void on_period_end() override {
    for (const auto& [key, his] : players_) {
      const auto add_row = [&, id = key, side = his.side](batch_builder& rows, const char* query,
                                                          const auto&... values) {
        rows.add_row({now()}, query, in_picos(last_), period_, id, label_of(id), team_ids[side],
                     values...);
      };
      const auto& bands = runs_[static_cast<std::int64_t>(key)];
      effort all;
      for (const effort& each : bands) all += each;
      add_row(load_rows_, "load", to_millis(all.nanoseconds), to_metres(all.nanometres),
              to_metres(bands[band_count - 2].nanometres + bands[band_count - 1].nanometres),
              rounded_to(his.top_speed * kmh_per_metre_a_second, 100), his.sprints.count,
              his.accelerations.count, his.decelerations.count);
      add_row(territory_rows_, "territory", territory_grid,
              std::span<const map_entry>(cells_by_attack(his)));
    }
    players_.clear();
    runs_.clear();
  }

  /// Turning the pitch round reverses the order of its cells.
  std::vector<map_entry> cells_by_attack(const player_load& his) const {
    const bool is_turned = (home_attacks_ < 0) == (his.side == 0);
    std::vector<map_entry> cells;
    for (std::size_t cell = 0; cell < territory_cells; ++cell) {
      const std::int32_t millis = his.millis.by_cell[is_turned ? territory_cells - 1 - cell : cell];
      if (millis > 0) cells.push_back({static_cast<std::int64_t>(cell), millis});
    }
    return cells;
  }

  void flush(emitter& out) override {
    out.emit(0, load_rows_.finish());
    out.emit(1, territory_rows_.finish());
  }

  void save_own(encoder& out) const override { save_state(out, *this); }
  void load_own(decoder& in) override { load_state(in, *this); }

  load_tick_columns ticks_;
  pitch_size pitch_;
  running_rules rules_;

  /// Each by id, for the period that is open.
  std::map<std::size_t, player_load> players_;
  std::map<std::int64_t, std::array<effort, band_count>> runs_;
  std::int64_t period_ = 0;
  std::int64_t home_attacks_ = 1;
  timestamp last_;

  batch_builder load_rows_{load_columns};
  batch_builder territory_rows_{territory_columns};
};

stage_plan plan_load(const stage_setup& setup) {
  const venue place = venue_of(setup);
  require_inputs(setup, 2,
                 "two inputs, the 'ticks' of a soccer.running or soccer.movement stage and the "
                 "rows of a soccer.positions");
  const load_tick_columns ticks(setup.inputs[ticks_input], running_tick_columns);
  const position_input columns(setup.inputs[positions_input]);
  return {
      .outputs = {{"load", load_columns}, {"territory", territory_columns}},
      .make =
          [=](const stage_context&) { return std::make_unique<load_stage>(ticks, columns, place); },
      .description = "sum each player's load, and his time by direction of attack",
      .cost = place.game ? 1.0 : 1000.0,
      .files_read = place.files,
      .definition = "load"};
}

}  // namespace

stage_type load_type() {
  return {"soccer.load", "Sums each player's running, sprints and places for each period.",
          venue_settings(), plan_load};
}

}  // namespace cep::soccer
