// The states of all the aggregates that one operator computes over the same groups of rows.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/operators/aggregate/aggregate_states.hpp"
#include "libcep/operators/aggregate/catalog.hpp"
#include "libcep/operators/aggregate/missed_rows.hpp"
#include "libcep/operators/column_ids.hpp"
#include "libcep/operators/large_array.hpp"

namespace cep {

/// Steps are only noted as they are asked for. Each aggregate then takes them all in one go.
class aggregate_set {
 public:
  /// `ids` has one for each call, all different, if the slots are to be loaded by another set.
  explicit aggregate_set(const std::vector<aggregate_call>& calls, column_ids ids = {});

  /// An empty slot.
  slot_id allocate() {
    if (free_.empty()) return static_cast<slot_id>(slot_limit_++);
    const slot_id slot = free_.back();
    free_.pop_back();
    return slot;
  }
  void release(slot_id slot) {
    note(aggregate_op::clear, slot);
    free_.push_back(slot);
  }
  std::size_t slot_limit() const { return slot_limit_; }

  /// Adds each of the batch's rows to its slot, after the steps noted so far, none of them an add.
  void add(const batch& rows, std::span<const slot_id> slots);

  void note(aggregate_op op, slot_id target, std::uint32_t source = 0) {
    *steps_.extend(1) = {op, target, source};
  }
  /// Takes the steps noted so far. `rows` holds those that they add.
  void run(const batch& rows = {});
  /// A column for each aggregate, with the results of the steps that were run since the last call.
  std::vector<column> take_results();

  /// No step that is left to run concerns the slot.
  void save(slot_id slot, encoder& out) const;
  /// The slot covers so many panes.
  slot_id load(decoder& in, std::uint32_t panes = 1);
  /// The same, for an empty slot that has been allocated.
  void load_into(slot_id slot, decoder& in, std::uint32_t panes = 1);

  /// Lists the aggregates, so that a set with others can load the slots too. Of a slot that was
  /// saved without some aggregate, that aggregate's result is NULL.
  void save_ids(encoder& out) const { write_ids(out, ids_); }
  void load_ids(const schema& input, decoder& in);

  /// Takes all the slots of another set, under the same numbers, as if each were saved and loaded
  /// as one pane. This set has none yet, and the other is of no more use.
  void inherit(aggregate_set& previous);
  /// Whether the other set saves its slots in the same form.
  bool saves_as(const aggregate_set& other) const { return ids_ == other.ids_; }
  /// Whether it has one that its predecessor lacked.
  bool has_new_aggregates() const { return !not_loaded_.empty(); }
  /// Says that an inherited slot covers so many panes.
  void set_inherited_panes(slot_id slot, std::uint32_t panes);

  std::size_t memory_bytes() const;

 private:
  struct member {
    aggregate_call call;
    std::unique_ptr<aggregate_states> states;
    column_builder results;
    missed_rows missed;
  };

  void add(member& aggregate, const batch& rows, std::span<const slot_id> slots);
  void run(member& aggregate, const batch& rows);
  void grow();
  void match_saved(const column_ids& saved);
  column_ids read_named(const schema& input, decoder& in) const;

  std::vector<member> members_;
  column_ids ids_;
  /// For each aggregate of the slots that are loaded, its member, or null; and the other members.
  std::vector<member*> loaded_;
  std::vector<member*> not_loaded_;
  std::size_t slot_limit_ = 0;
  std::size_t grown_to_ = 0;
  large_array<slot_id> free_;
  buffer<aggregate_step> steps_;

  /// What is left for one aggregate after its FILTER and NULLs.
  buffer<row_index> kept_rows_;
  buffer<slot_id> kept_slots_;
  buffer<aggregate_step> kept_steps_;
  /// States are written here first, one after another, to learn their lengths.
  mutable encoder measured_;
};

/// By its function and the ids of its arguments and filter, and not by what it is taken over.
std::uint64_t aggregate_id(const aggregate_call& call, const column_ids& input);
/// The same for each call, all different.
column_ids aggregate_ids(const std::vector<aggregate_call>& calls, const column_ids& input);

/// Marks the columns that the call reads.
void mark_read(const aggregate_call& call, column_mask& read);

/// "sum(price) filter big", for `cep explain`.
std::string describe(const aggregate_call& call, const schema& input);

}  // namespace cep
