// When periodic results are due, and the two kinds of stage that go by it: one that turns sensor
// rows into a report at each tick, and one that sums such reports up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <cep/stage.hpp>

#include "apps/soccer/match.hpp"

namespace cep::soccer {

/// One moment of reporting. A default one never comes, and no time counts towards it.
struct tick {
  /// The event time of its rows.
  timestamp time = end_of_time;
  /// What it reports up to, as a time and in picoseconds. This is `time` unless the input ends
  /// sooner.
  timestamp until = end_of_time;
  std::int64_t ts = 0;
  /// The second of the match clock that it lies in or ends, counted from 0 through all halves.
  std::int64_t second = 0;
  timestamp second_start = end_of_time;
  bool ends_second = false;
  /// Whether the half or the input ends here.
  bool closes = false;
  timestamp half_start = end_of_time;
  std::int64_t half_start_ts = 0;

  /// A time of this half in picoseconds.
  std::int64_t ts_of(timestamp moment) const {
    return moment == until ? ts : half_start_ts + (moment - half_start).count() * 1000;
  }
};

/// The first tick after a time. Ticks come at each half's start plus n / rate_hz from n = 1 on, and
/// at its end.
tick tick_after(const match& game, std::int64_t rate_hz, timestamp time);

/// Hands a subclass its rows and ticks in order, each tick before the rows at or after its time. A
/// long run of ticks goes out in steps.
class ticking_stage : public stage {
 public:
  void on_batch(std::size_t input, const batch& rows, emitter& out) final;
  void on_time(position frontier, emitter& out) final;
  void on_end(timestamp last, emitter& out) final;
  pending_work pending() const final { return paused_ ? pending_work::ready : pending_work::none; }
  void resume(emitter& out) final;
  /// The next tick, as befits an output that has rows at ticks only.
  position frontier(std::size_t output, position input) const override;
  void save(state_writer& out) const final;
  void load(decoder& entry) final;

 protected:
  ticking_stage(std::shared_ptr<const match> game, std::int64_t rate_hz);

  const match& game() const { return *game_; }
  /// The frontier of an output that has rows between ticks.
  position frontier_of_rows(position input) const;

  /// Some rows, all before the tick `next`.
  virtual void on_rows(const batch& rows, const tick& next, emitter& out) = 0;
  /// Reports on the players seen so far and says how many rows that made. Once it says 0, ticks are
  /// skipped until the next row.
  virtual std::size_t on_tick(const tick& now) = 0;
  /// Emits the rows that have been made.
  virtual void flush(emitter& out) = 0;
  /// Each entry that save_entries starts is given to load_entry.
  virtual void save_entries(state_writer& out) const = 0;
  virtual void load_entry(decoder& entry) = 0;

 private:
  void take_rows_before_tick(emitter& out);
  void close_early();

  std::shared_ptr<const match> game_;
  std::int64_t rate_hz_;
  tick next_;
  /// The rows of the latest batch that have not been handled.
  batch held_;
  /// No row still to be handled is earlier.
  timestamp reached_ = start_of_time;
  bool ended_ = false;
  bool paused_ = false;
  bool loading_ = false;
};

/// Takes the rows that a ticking_stage made, and has a subclass report once a tick is complete.
class tick_reader : public stage {
 public:
  void on_batch(std::size_t input, const batch& rows, emitter& out) final;
  void on_time(position frontier, emitter& out) final;
  void on_end(timestamp last, emitter& out) final;
  position frontier(std::size_t output, position input) const final;
  void save(state_writer& out) const final;
  void load(decoder& entry) final;

 protected:
  /// `ts_column` is the input's column of that name.
  explicit tick_reader(std::size_t ts_column) : ts_column_(ts_column) {}

  /// Some rows of one tick.
  virtual void on_rows(const batch& rows) = 0;
  virtual void on_tick(timestamp time, std::int64_t ts) = 0;
  virtual void flush(emitter& out) = 0;
  virtual void save_totals(encoder& out) const = 0;
  virtual void load_totals(decoder& in) = 0;

 private:
  void complete_before(timestamp time);

  std::size_t ts_column_;
  /// The tick whose rows are coming in, or end_of_time.
  timestamp open_ = end_of_time;
  std::int64_t open_ts_ = 0;
};

}  // namespace cep::soccer
