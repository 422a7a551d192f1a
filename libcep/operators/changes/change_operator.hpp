// What runs one step of a change_program. Its rows are changes: see change_rows.hpp.
#pragma once

#include <memory>

#include "libcep/operators/changes/change_program.hpp"
#include "libcep/operators/changes/change_rows.hpp"

namespace cep {

/// A row whose expression failed as it was inserted. It fails again, unreported, when it is
/// retracted.
struct failed_change {
  cause by = 0;
  std::string reason;
  std::string raw;
};

/// Some input rows, whose changes all steps work out in turn.
struct change_round {
  cause first = 0;
  /// By cause: the event time that the input had reached.
  std::span<const timestamp> clock;
  std::vector<failed_change> failures;
};

/// Starts the entries of one step's state. Each is about what the step has made of one of its
/// inputs, and is loaded only if that still holds after an edit.
class step_writer {
 public:
  step_writer(state_writer& out, std::span<const std::uint64_t> tags) : out_(out), tags_(tags) {}

  encoder& layout(std::size_t input) { return begin(out_.shared(), tags_[input], true); }
  encoder& keyed(std::size_t input, partition_key key) {
    return begin(out_.keyed(key), tags_[input], false);
  }

  static encoder& begin(encoder& entry, std::uint64_t tag, bool is_layout) {
    entry.write(tag);
    entry.write(is_layout);
    return entry;
  }

 private:
  state_writer& out_;
  std::span<const std::uint64_t> tags_;
};

class change_operator {
 public:
  virtual ~change_operator() = default;

  /// The changes that follow from those of the inputs, any of which may have none.
  virtual batch apply(std::span<const batch> inputs, change_round& round) = 0;

  /// Whether, in what it last gave, each cause named no id twice and had first its retractions and
  /// then its insertions in the order of their ids.
  virtual bool gave_net_changes() const { return false; }

  /// Forgets what time has made final. No later change of an input has a time below its frontier,
  /// and the answer is the same for this step. When it is called changes no result.
  virtual timestamp advance(std::span<const timestamp> frontiers, timestamp /*clock*/) {
    return frontiers.front();
  }

  /// The rows that it could still take back, as insertions, given those of its inputs.
  virtual batch contents(std::span<const batch> inputs, change_round& round) {
    return apply(inputs, round);
  }

  /// After an edit: takes the contents of the inputs that retract, for which it has loaded nothing.
  virtual void refill(std::span<const batch> inputs, change_round& round) { apply(inputs, round); }

  virtual void save(step_writer& /*out*/) {}
  virtual void load_layout(std::size_t /*input*/, decoder& /*in*/) {}
  virtual void load(std::size_t /*input*/, decoder& /*in*/) {}
  virtual std::size_t state_bytes() const { return 0; }
};

/// What later steps read of one.
struct step_use {
  column_mask columns;
  /// Whether they depend on the order of its rows, as LIMIT does.
  bool order = false;
};

/// The steps and their uses outlive the operator.
struct operator_setup {
  const change_program& program;
  const std::vector<step_use>& uses;
  std::size_t index = 0;
  std::function<void(const std::string&)> warn;

  const change_step& step() const { return program.steps[index]; }
  const step_use& use() const { return uses[index]; }
  const change_step& input(std::size_t which = 0) const {
    return program.steps[step().inputs[which]];
  }
};

/// The columns of one of its inputs that the step reads, to give those that are used.
column_mask columns_read(const change_program& program, std::size_t index, std::size_t input,
                         const column_mask& used);

/// Whether a ranking has to hold rows. If not, it only gives them their order.
bool holds_rows(const rank_step& step, const column_mask& used);

/// For the steps that hold no rows.
std::unique_ptr<change_operator> make_row_operator(const operator_setup& setup);
std::unique_ptr<change_operator> make_changing_group(const operator_setup& setup);
std::unique_ptr<change_operator> make_changing_rank(const operator_setup& setup);
std::unique_ptr<change_operator> make_changing_join(const operator_setup& setup);
/// For OVER and LEAD.
std::unique_ptr<change_operator> make_changing_over(const operator_setup& setup);

/// All that a new stage of the plan makes of the rows, which end its input.
batch run_to_end(const stage_plan& plan, const batch& rows, const column_mask& wanted);

}  // namespace cep
