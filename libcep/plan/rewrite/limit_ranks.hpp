// What is left to do for a filter once limit_ranks has bounded the ranking below it.
#pragma once

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// A filter of the node's rows, less the bounds on their rank that all of them are within.
expression without_kept_bounds(const expression& filter, const plan_node& filtered);

}  // namespace cep
