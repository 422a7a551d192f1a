// What every join has: a store for each side, the results on their way out, and saved state.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/join/event_store.hpp"
#include "libcep/operators/join/join.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep {

/// The columns of one side that a join stores, given those that are wanted of its output.
column_mask stored_columns(const join_spec& spec, join_side side, const column_mask& wanted);

std::unique_ptr<stage> make_interval_join(const join_spec& spec, const per_side<column_ids>& ids,
                                          const stage_context& context);
std::unique_ptr<stage> make_inner_join(const join_spec& spec, const per_side<column_ids>& ids,
                                       const stage_context& context);
std::unique_ptr<stage> make_asof_join(const join_spec& spec, const per_side<column_ids>& ids,
                                      const stage_context& context);
std::unique_ptr<stage> make_deadline_join(const join_spec& spec, const per_side<column_ids>& ids,
                                          const stage_context& context);

/// Set in the tie of a row that expired unmatched, which follows every row that arrives at its
/// deadline.
inline constexpr std::uint64_t after_arrivals = std::uint64_t{1} << 63U;

/// Where rows leave out of turn, they stay in the store until it is this much over twice the number
/// of the others.
inline constexpr std::size_t tolerated_rows = 4096;

class join_stage : public interleaved_stage {
 public:
  void save(state_writer& out) const final;
  void load(decoder& entry) final;
  stage_report report() const final { return rejected_.report(); }

 protected:
  join_stage(join_spec spec, const per_side<column_ids>& ids, const stage_context& context);

  const join_spec& spec() const { return spec_; }
  event_store& store(join_side side) { return stores_[side]; }
  const event_store& store(join_side side) const { return stores_[side]; }
  per_side<event_store>& stores() { return stores_; }
  join_side side_of(std::size_t input) const { return input == 0 ? first_ : opposite(first_); }
  std::size_t stored_bytes() const { return stores_[0].memory_bytes() + stores_[1].memory_bytes(); }

  /// Stores the rows, flags those with a NULL among the common keys, and gives the first one's id.
  event_id append(join_side side, const batch& rows);
  /// The same, and has the index prepare for them.
  template <class Index>
  event_id admit(join_side side, const batch& rows, Index& index) {
    const event_id first = append(side, rows);
    if (!rows.empty()) index.admit(side, first, rows);
    return first;
  }

  /// Results are noted in the order of their positions, and decided when they are emitted: a pair
  /// must meet the condition, and a row alone must not have been matched by then.
  void note_pair(position place, event_id left, event_id right) {
    note(place, left, right, shape::pair);
  }
  void note_alone(position place, join_side side, event_id id) {
    note(place, id, id, side == left_side ? shape::left_alone : shape::right_alone);
  }
  std::size_t noted() const { return noted_.size(); }
  void reverse_noted_from(std::size_t first) { std::reverse(noted_.begin() + first, noted_.end()); }
  /// The rows must still be in their stores.
  void emit_noted(emitter& out);

  /// Hands the rows that were loaded to `readmit`. Call it before anything else that uses the
  /// state.
  void settle() {
    if (has_loaded_) readmit_loaded();
  }

 private:
  enum class shape : std::uint8_t { pair, left_alone, right_alone };

  struct result {
    position place;
    per_side<event_id> ids;
    shape form;
  };

  /// One side's rows as they are loaded, in no order.
  struct loaded_rows {
    column_ids ids;
    std::vector<column_builder> columns;
    buffer<position> places;
    buffer<std::uint8_t> flags;
  };

  /// The rows of the side that have to be saved, oldest first.
  virtual std::vector<event_id> held(join_side side) const = 0;
  /// Takes back rows that were saved, in their order, and gives the first one's id.
  virtual event_id readmit(join_side side, const batch& rows) = 0;

  /// Member by member: a whole result would be put together on the stack, and reading that back
  /// stalls.
  void note(position place, event_id left, event_id right, shape form) {
    result& added = *noted_.extend(1);
    added.place.time = place.time;
    added.place.tie = place.tie;
    added.ids[left_side] = left;
    added.ids[right_side] = right;
    added.form = form;
  }

  batch fetch_noted(const column_mask& wanted) const;
  std::vector<bool> check_condition();
  void decide_noted();
  void save_side(join_side side, state_writer& out) const;
  buffer<partition_key> partition_keys_of(join_side side, const batch& rows) const;
  void load_layout(join_side side, bool by_name, decoder& entry);
  void readmit_loaded();
  void readmit_side(join_side side, loaded_rows loaded);

  join_spec spec_;
  per_side<column_ids> ids_;
  join_side first_;
  std::uint32_t instance_;
  std::uint32_t instances_;
  schema both_;
  column_mask wanted_;
  column_mask condition_columns_;
  per_side<event_store> stores_;
  std::optional<evaluator> condition_;
  rejected_rows rejected_;
  std::function<void(const std::string&)> warn_;
  buffer<result> noted_;
  per_side<loaded_rows> loaded_;
  bool has_loaded_ = false;
};

}  // namespace cep
