// The argument FILL of a window function, which takes effect at the GROUP BY of its bounds.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "libcep/plan/bind/grouping.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

/// Throws user_error if the window cannot be filled so.
gap_filling bind_fill(const sql::window_table& window, const plan_node& input);

/// Nothing unless the step reads windows that are to be filled, and its first `key_count` columns
/// have their bounds. `group` makes the groups of such a step, for windows that are not.
std::optional<located_columns> make_filled_groups(
    projection step, std::size_t key_count, const std::vector<planned_aggregate>& aggregates,
    const std::function<located_columns(projection)>& group);

}  // namespace cep
