// Tells a sink from other stages.
#pragma once

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// A sink has no output, unless it is one for the rows that its peer refuses.
inline bool is_sink(const stage_plan& plan) {
  return plan.outputs.empty() || plan.identity.role == stage_role::sink;
}

}  // namespace cep
