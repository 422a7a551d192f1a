// The part of a query whose rows can be taken back, as the steps of one stage. All that one input
// row changes is worked out together, so no state is ever shown that the plain query would not
// give.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/join/join.hpp"
#include "libcep/operators/lead.hpp"
#include "libcep/operators/over.hpp"
#include "libcep/operators/project.hpp"
#include "libcep/operators/sort.hpp"
#include "libcep/operators/unnest.hpp"
#include "libcep/operators/window/window_grid.hpp"

namespace cep {

/// The rows of one of the stage's inputs, which are only ever inserted.
struct input_step {
  std::size_t input = 0;
};

struct union_step {};

/// Each row once for each of its windows, with the three bounds appended.
struct grid_step {
  window_grid grid;
};

/// Appends each row's event time.
struct rowtime_step {};

/// Makes a column the event time.
struct retime_step {
  std::size_t column = 0;
};

struct group_step {
  group_spec groups;
  /// So many of the first keys are those that rows may be shared out by.
  std::size_t routing_keys = 0;
  /// For sessions, whose three bounds follow the keys.
  std::optional<duration> gap;
};

/// Top N, ORDER BY and LIMIT. It appends the rank only if it has a name.
struct rank_step {
  top_n_spec ranks;
  /// Rows of this rank or lower are left out.
  std::uint64_t offset = 0;
};

/// Its inputs are the left side and then the right. It has no alternatives, and is no ASOF join.
struct join_step {
  join_spec join;
  /// Whether it is a look-up in a table that comes whole before the first row, and stays as it is.
  bool has_fixed_table = false;
};

struct change_step {
  std::variant<input_step, project_spec, union_step, grid_step, rowtime_step, retime_step,
               unnest_spec, group_step, rank_step, join_step, over_spec, lead_spec>
      op;
  /// Earlier steps.
  std::vector<std::size_t> inputs;
  schema columns;
  column_ids ids;
  /// Whether it may take rows back, or give them in another order than the plain query does.
  bool retracts = false;
  /// A hash of what it does with its inputs.
  std::uint64_t logic = 0;
};

struct change_rules {
  /// Nothing for the changes of each row.
  std::optional<duration> every;
  /// A key that has had no row for so long is forgotten, and its rows stay as they are.
  std::optional<duration> state_ttl;
  /// If not, the result only ever inserts.
  bool shows_op = true;
  location where;
};

struct change_program {
  /// The last gives the result.
  std::vector<change_step> steps;
  change_rules rules;
};

/// The first column of a result that is changes: +I, -U, +U or -D.
inline field op_field() { return {"op", data_type::varchar}; }

/// Output 1, "rejected", has the rows whose expressions failed. The stage runs as several instances
/// only if it is one grouping or ranking of its input's rows, and emits after each.
stage_plan plan_changes(change_program program);

}  // namespace cep
