// The steps that put rows into windows and groups.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "libcep/operators/window/window.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {

/// An aggregate whose arguments are still expressions.
struct planned_aggregate {
  std::string name;
  bound_aggregate function;
  /// The arguments, and then the condition of FILTER if `filtered`.
  std::vector<expression> operands;
  bool filtered = false;

  /// The call, once the operands are columns. Their indexes are taken from `next`, which moves on.
  aggregate_call over_columns(std::vector<std::size_t>::const_iterator& next) const;
};

/// How many columns a window appends: window_start, window_end and window_time.
inline constexpr std::size_t window_bound_count = 3;

/// Each row once for each window that holds it, with the window's bounds as the last columns.
/// Windows of rows need no time if they count rows as they arrive.
node_ptr make_windows(const node_ptr& input, const window_spec& window, time_use time,
                      const engine_options& options);

/// One row for each group; the indexes are those of the keys, then of the aggregates. A GROUP BY
/// that asks just for the windows of make_windows takes their place, and copies no row. With no key
/// that time leaves behind, the rows come when the input ends.
located_columns make_groups(const node_ptr& input, const std::vector<expression>& keys,
                            const std::vector<planned_aggregate>& aggregates,
                            const location& where);

/// The groups of each set of keys, one after another. The indexes are those of all the keys, which
/// are NULL where a set lacks them; then of the aggregates; and last of the set's number.
located_columns make_grouping_sets(const node_ptr& input, const std::vector<expression>& keys,
                                   const std::vector<std::vector<expression>>& sets,
                                   const std::vector<planned_aggregate>& aggregates,
                                   const location& where);

/// The first row of each combination of the keys; the indexes are theirs.
located_columns make_distinct(const node_ptr& input, const std::vector<expression>& keys,
                              const location& where);

}  // namespace cep
