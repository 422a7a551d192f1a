// The rows that a query writes out: VALUES, and the one row of a SELECT with no FROM.
#pragma once

#include <vector>

#include "libcep/data/value.hpp"
#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// A stage with no inputs that emits the rows once. They have no event time. No role fits a
/// source that is part of a query, so its own stays `custom`.
stage_plan plan_literal_rows(const schema& columns, const std::vector<std::vector<value>>& rows);

}  // namespace cep
