// The operators that pass rows on unchanged: LIMIT, UNION ALL and rowtime.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libcep/expr/expression.hpp"
#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// Skips `offset` rows, passes on the next `count`, and then wants no more input.
stage_plan plan_limit(const schema& input, std::optional<std::uint64_t> count,
                      std::uint64_t offset = 0);

/// The rows of all inputs, whose column types are the same, merged by event time. The names are the
/// first input's. A column serves as time if it does in every input, in the same unit.
stage_plan plan_union_all(const std::vector<schema>& inputs);

/// What a union takes of one input: references to its columns, and constants.
struct union_branch {
  schema input;
  std::vector<expression> picks;
  /// What the picks give.
  schema columns;
};

/// The same, with no stage before it for a branch that only picks and labels columns.
stage_plan plan_union_of(std::vector<union_branch> branches);

/// Appends the rows' event time as a column, `rowtime`.
stage_plan plan_rowtime(const schema& input);

}  // namespace cep
