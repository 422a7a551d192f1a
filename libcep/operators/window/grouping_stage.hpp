// What every GROUP BY does, whatever its window: it finds each row's key, closes what is due before
// it takes a later row, keeps to the budget, forgets idle keys, and saves key by key.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/key_tracker.hpp"
#include "libcep/operators/source/late_filter.hpp"
#include "libcep/operators/window/window_grid.hpp"

namespace cep {

struct grouping {
  schema input;
  std::vector<std::size_t> keys;
  std::vector<aggregate_call> aggregates;
  column_ids aggregate_ids;
  /// How far window_time is before window_end. Without it, results have no window columns.
  std::optional<duration> window_tick;
  /// If not, the window columns are NULL.
  bool timed = true;
  /// See window_spec.
  std::optional<std::size_t> own_time;
};

class grouping_stage : public stage, public incremental_saving {
 public:
  void on_batch(std::size_t input, const batch& rows, emitter& out) final;
  void on_time(position frontier, emitter& out) final;
  void on_end(timestamp last, emitter& out) override;
  pending_work pending() const final;
  void resume(emitter& out) final;
  position frontier(std::size_t output, position input) const final;
  void save(state_writer& out) const final;
  void load(decoder& entry) final;
  std::vector<change_tracker*> trackers() final { return {&changes_}; }
  void save_untracked(state_writer& out) const final;
  stage_report report() const final { return late_ ? late_->report() : stage_report(); }
  std::size_t state_bytes() const final;
  /// See stage_plan::inherit.
  void inherit(grouping_stage& previous);

 protected:
  explicit grouping_stage(const grouping& spec);

  /// Adds an output row, for which the caller has noted one result step.
  void add_result(key_id key, position place, time_window window = {}) {
    *results_.extend(1) = {key, place, window};
  }
  /// Has the key erased, if it is still idle once no row or result refers to it.
  void retire(key_id key) { retired_.push_back(key); }

  key_table keys_;
  aggregate_set states_;
  /// It knows of the keys of all rows. `close` tells it of any key before it changes or retires it.
  key_tracker changes_{keys_, [this](key_id key, encoder& out) { save_key(key, out); }};
  /// Set by a stage that may drop rows as late.
  std::optional<late_tally> late_;

 private:
  /// Key ids are now below this.
  virtual void grow(std::size_t id_limit) = 0;
  /// Takes one or more of the first rows, and says how many. Nothing is due by the first row's
  /// time. It stops once it has added about `room` results.
  virtual std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t room) = 0;
  /// When close is next to be called; end_of_time is when the input ends.
  virtual std::optional<timestamp> next_due() const = 0;
  /// Does some of the work that is due by `now`, adding at most `room` results.
  virtual void close(timestamp now, std::size_t room) = 0;
  /// The lowest position of any result to come, if no row below `next_row` follows.
  virtual position earliest_result(position next_row) const = 0;
  virtual bool is_idle(key_id key) const = 0;
  virtual void save_key(key_id key, encoder& out) const = 0;
  virtual void load_key(key_id key, decoder& in) = 0;
  /// Takes from a stage of the same class what load_key would give for all keys, whose ids and
  /// slots stay as they were.
  virtual void inherit_keys(grouping_stage& previous) = 0;
  /// The memory that is not in keys_ or states_.
  virtual std::size_t own_bytes() const = 0;

  struct result_row {
    key_id key;
    position place;
    time_window window;
  };

  bool is_due(timestamp now) const;
  batch finish_results();
  void erase_retired();

  schema input_;
  std::vector<std::size_t> key_columns_;
  std::vector<std::size_t> result_keys_;
  std::optional<duration> window_tick_;
  bool timed_;

  /// What is left of the last batch, and its key ids.
  batch rows_;
  std::span<const key_id> ids_;
  /// No earlier row follows those.
  timestamp time_ = start_of_time;
  buffer<result_row> results_;
  std::vector<key_id> retired_;
  bool has_loaded_ids_ = false;
};

std::unique_ptr<stage> make_grid_stage(const grouping& spec, const window_grid& grid);
std::unique_ptr<stage> make_session_stage(const grouping& spec, session_window shape,
                                          const stage_context& context);
std::unique_ptr<stage> make_row_window_stage(const grouping& spec, row_window shape);
/// For a GROUP BY with a closing key, and for one without.
std::unique_ptr<stage> make_group_by_stage(const grouping& spec, closing_rule closing);
std::unique_ptr<stage> make_final_group_stage(const grouping& spec);

}  // namespace cep
