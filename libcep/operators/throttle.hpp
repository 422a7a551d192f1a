// THROTTLE: a key's first row, at once, and then none of that key for a while.
#pragma once

#include <cstddef>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

struct throttle_spec {
  std::vector<std::size_t> keys;
  /// The next row to pass is at least so long after the last that did. It is positive.
  duration gap{0};
};

/// The same columns. A key is forgotten once its gap is over.
stage_plan plan_throttle(const schema& input, throttle_spec spec, column_ids ids = {});

}  // namespace cep
