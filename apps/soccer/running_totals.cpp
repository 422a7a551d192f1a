// Sums the trackers' ticks into each player's time and distance by band, for each window.
#include <bit>
#include <map>

#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/running_ticks.hpp"
#include "apps/soccer/sliding_totals.hpp"

namespace cep::soccer {
namespace {

using running_tick_inputs = integer_columns<running_tick_columns.size()>;

schema total_columns() {
  schema columns = {{"query", data_type::varchar},
                    {"win", data_type::varchar},
                    tick_ts(),
                    {"player_id", data_type::bigint}};
  for (const std::string_view band : band_names) {
    columns.push_back({std::string(band) + "_time", data_type::bigint});
    columns.push_back({std::string(band) + "_distance", data_type::real});
  }
  return columns;
}

/// One player's totals. Running counts in the second in which it was run, however much later its
/// band is confirmed.
class player_totals {
 public:
  void add(running_tick row) {
    effort newly_older = row.older;
    for (const waiting_second& each : waiting_) newly_older -= each.run;
    if (newly_older.nanoseconds != 0) waiting_.push_back({row.match_second - 1, newly_older});
    if (row.first_band != 0) {
      const auto first = static_cast<std::size_t>(row.first_band - 1);
      if (first >= band_count) throw run_error("'first_band' has to be from 0 to 6");
      for (const waiting_second& each : waiting_) credit(each.second, first, each.run);
      waiting_.clear();
      row.bands[first] -= row.older;
      for (std::size_t band = 0; band < band_count; ++band) {
        credit(row.match_second, band, row.bands[band]);
      }
    }
    totals_.slide(row.match_second);
  }

  effort of(std::size_t window, std::size_t band) const {
    return {totals_.of(window, 2 * band), totals_.of(window, 2 * band + 1)};
  }

  std::size_t memory_bytes() const {
    return totals_.memory_bytes() + waiting_.capacity() * sizeof(waiting_second);
  }

  void save(encoder& out) const {
    totals_.save(out);
    out.write_array<waiting_second>(waiting_);
  }

  void load(decoder& in) {
    totals_.load(in);
    waiting_ = in.read_array<waiting_second>();
  }

 private:
  struct waiting_second {
    std::int64_t second;
    effort run;
  };

  void credit(std::int64_t second, std::size_t band, effort run) {
    totals_.add(second, 2 * band, run.nanoseconds);
    totals_.add(second, 2 * band + 1, run.nanometres);
  }

  sliding_totals totals_{2 * band_count};
  std::vector<waiting_second> waiting_;
};

class running_totals final : public tick_reader {
 public:
  explicit running_totals(const running_tick_inputs& columns)
      : tick_reader(columns.indexes()[0]), columns_(columns) {}

  std::size_t state_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& each : players_) bytes += each.second.memory_bytes();
    return bytes;
  }

 private:
  void on_rows(const batch& rows) override {
    const auto columns = columns_.of(rows);
    for (const row_index row : rows.rows()) {
      running_tick_values values;
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = columns[i][row];
      const auto given = std::bit_cast<running_tick>(values);
      players_[given.player_id].add(given);
    }
  }

  void on_tick(timestamp time, std::int64_t ts) override {
    for (std::size_t window = 0; window < window_count; ++window) {
      for (const auto& [id, totals] : players_) {
        std::size_t next = 0;
        const auto append = [&](auto item) { results_.column_at(next++).append(item); };
        append("running_total");
        append(window_names[window]);
        append(ts);
        append(id);
        for (std::size_t band = 0; band < band_count; ++band) {
          const effort run = totals.of(window, band);
          append(to_millis(run.nanoseconds));
          append(to_metres(run.nanometres));
        }
        results_.end_row({time});
      }
    }
  }

  void flush(emitter& out) override { out.emit(0, results_.finish()); }

  void save_totals(encoder& out) const override {
    out.write_count(players_.size());
    for (const auto& [id, totals] : players_) {
      out.write(id);
      totals.save(out);
    }
  }

  void load_totals(decoder& in) override {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      players_[in.read<std::int64_t>()].load(in);
    }
  }

  running_tick_inputs columns_;
  std::map<std::int64_t, player_totals> players_;
  batch_builder results_{total_columns()};
};

stage_plan plan_running_totals(const stage_setup& setup) {
  require_inputs(setup, 1, "one input, the 'ticks' of a soccer.running stage");
  const running_tick_inputs columns(setup.inputs[0], running_tick_columns);
  return {.outputs = {{"totals", total_columns()}},
          .make = [=](const stage_context&) { return std::make_unique<running_totals>(columns); },
          .description = "sum each player's running by band, over five windows",
          .cost = 1};
}

}  // namespace

stage_type running_totals_type() {
  return {"soccer.running_totals",
          "Sums the trackers' ticks into time and distance by band, for each window.",
          {},
          plan_running_totals};
}

}  // namespace cep::soccer
