// Makes the steps of a join from its two sides and its bound conditions.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "libcep/plan/bind/join_condition.hpp"
#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

struct join_request {
  join_kind kind = join_kind::inner;
  bool asof = false;
  per_side<node_ptr> sides;
  /// What a message calls each side, and its time.
  per_side<std::string> names;
  /// Those of ON, over the left columns followed by the right.
  std::vector<expression> conditions;
  /// Those of a WHERE that will be applied to the result, which the join may use to do less.
  std::vector<expression> later_conditions;
  /// Lightning's windows.
  per_side<std::optional<duration>> waits;
  std::optional<join_index> index;
  location where;
  std::function<void(const diagnostic&)> warn;
  /// Stands in for a time bound that is missing.
  std::optional<duration> state_ttl;
  /// Whether a right side that ends is a look-up table even if it has a time, unless a condition
  /// bounds that.
  bool prefers_table = false;
};

struct planned_join {
  node_ptr node;
  /// Where the right side's columns start in it; the left side's start at 0.
  std::size_t right_offset = 0;
};

joined_schema join_schemas(const per_side<node_ptr>& sides);

/// A join whose state would grow without end is marked `unbounded`, for bind_emit to judge.
planned_join plan_join_steps(join_request request);

}  // namespace cep
