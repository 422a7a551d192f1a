// The counts of groups whose rows are only ever inserted, with their results before and after each
// row. The DISTINCT counts of one column share a table, which says which of them have had a value.
#pragma once

#include <vector>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/changes/change_rows.hpp"
#include "libcep/operators/changes/seen_values.hpp"

namespace cep {

/// Its slots are numbered by the caller, and are empty at first.
class running_counts {
 public:
  /// Whether it can work the call out: any count, but for one of distinct texts or nested values.
  static bool takes(const aggregate_call& call, const schema& input);

  /// `ids` has one for each call, all different.
  running_counts(const std::vector<aggregate_call>& calls, column_ids ids);

  /// The row is one of those that the next run is given.
  void note_row(slot_id slot, row_index row) {
    if (!continues(slot) || steps_.back().row != no_row) return add_step(slot, row, no_result);
    steps_.back().row = row;
  }
  void note_result(slot_id slot) {
    if (!continues(slot)) return add_step(slot, no_row, ++results_);
    steps_.back().after = ++results_;
  }
  /// Gives a column for each count, with the results that were noted. All slots are below the
  /// limit.
  std::vector<column> run(const batch& rows, std::size_t slot_limit);

  // For the rest, nothing is left to be run.

  void clear(slot_id slot);

  /// A count that a slot was saved without is NULL for it.
  void save_ids(encoder& out) const { write_ids(out, ids_); }
  void load_ids(decoder& in);
  void save(slot_id slot, encoder& out) const;
  void load(slot_id slot, decoder& in);
  std::size_t memory_bytes() const;

 private:
  /// Results are numbered from 1.
  static constexpr std::uint32_t no_result = 0;

  /// A result, a row and another result, each of which may be lacking.
  struct step {
    slot_id slot;
    row_index row;
    std::uint32_t before;
    std::uint32_t after;
  };

  struct counter {
    aggregate_call call;
    bool has_missed_rows = false;
    /// For DISTINCT: its place in shared_values_, and its bit there.
    std::optional<std::size_t> values;
    std::uint64_t bit = 0;
  };

  struct shared_values {
    std::size_t argument = 0;
    std::vector<std::size_t> counters;
    std::vector<seen_values> by_slot;
  };

  bool continues(slot_id slot) {
    return !steps_.empty() && steps_.back().slot == slot && steps_.back().after == no_result;
  }
  void add_step(slot_id slot, row_index row, std::uint32_t before) {
    *steps_.extend(1) = {slot, row, before, no_result};
  }

  void grow(std::size_t slot_limit);
  std::span<std::uint8_t> increments_of(std::size_t index) {
    return {increments_.data() + index * steps_.size(), steps_.size()};
  }
  void test_rows(std::size_t index, const batch& rows);
  void leave_out_repeats(shared_values& shared, const column& values);
  std::uint64_t add_value(seen_values& seen, std::int64_t word, std::uint64_t bits);
  std::vector<buffer<std::int64_t>> count();

  std::vector<counter> counters_;
  /// Those of a slot lie side by side. One that has missed rows is far below zero.
  std::vector<std::int64_t> counts_;
  std::vector<shared_values> shared_values_;
  column_ids ids_;
  /// For each counter, its place among so many that were saved.
  std::vector<std::optional<std::size_t>> saved_places_;
  std::size_t saved_count_ = 0;
  std::size_t slot_limit_ = 0;
  std::size_t table_bytes_ = 0;

  buffer<step> steps_;
  /// For each counter and step, 1 if the row counts.
  buffer<std::uint8_t> increments_;
  std::uint32_t results_ = 0;
};

}  // namespace cep
