// One step of a logical plan. Nodes are immutable, and a view's are shared by its readers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "libcep/plan/logical/operators.hpp"

namespace cep {

struct plan_node;
using node_ptr = std::shared_ptr<const plan_node>;

/// Whether a step needs its inputs by time.
enum class time_use : std::uint8_t {
  needed,
  unneeded,
  /// Only if the step that reads it does, as with a filter.
  as_its_reader,
};

struct row_facts {
  /// Whether the rows have event times when read by time. If not, no column serves as time.
  bool timed = true;
  /// Whether the rows may be waited for, all of them.
  bool finite = true;
  /// Whether reading them by time leaves late rows out. A step with inputs has it worked out.
  bool has_arrival_order = false;
  /// Columns that time leaves behind although they have no time_attribute; see closing_key::lag.
  std::map<std::size_t, duration> closing_lags;
};

/// The facts of rows that only the end of the input makes final.
inline const row_facts at_end_of_input{.timed = false};

struct plan_node {
  operator_spec op;
  std::vector<node_ptr> inputs;
  time_use time = time_use::as_its_reader;
  row_facts facts;
  schema columns;

  /// make_node works out the rest. The steps on the longest path from a scan, this one included.
  std::size_t depth = 1;
  /// See stage_identity::logic.
  std::uint64_t logic = 0;
  /// Of the logic of this step and of all below it. Nodes of one plan that share it give the same
  /// rows, whatever they call their columns.
  std::uint64_t hash = 0;

  /// Null if the step is of another kind.
  template <class Operator>
  const Operator* as() const {
    return std::get_if<Operator>(&op);
  }
};

/// The step, with the columns that its operator gives. Throws user_error if the operator refuses
/// its spec, as it does a window of no length.
plan_node with_columns(plan_node step);

/// For a step that has its columns.
node_ptr make_node(plan_node step);
/// make_node of with_columns.
node_ptr make_node(operator_spec op, std::vector<node_ptr> inputs, time_use time, row_facts facts);

/// A reference to each column of the node.
std::vector<expression> all_columns(const plan_node& node);

/// Whether the step only picks columns and adds constants, which cannot fail.
bool only_picks(const plan_node& node);

}  // namespace cep
