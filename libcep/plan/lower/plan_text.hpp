// Shows a query's logical plan, for `cep explain`.
#pragma once

#include <string>

#include "libcep/plan/logical/logical_plan.hpp"

namespace cep {

/// For a query that has been rewritten: a line for each step, above those of its inputs, which are
/// indented.
std::string plan_text(const plan_part& query);

}  // namespace cep
