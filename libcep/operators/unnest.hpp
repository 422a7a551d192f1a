// The stateless stage that gives a row for each item of an ARRAY.
#pragma once

#include "libcep/flow/stage_plan.hpp"

namespace cep {

struct unnest_spec {
  /// The ARRAY column.
  std::size_t column = 0;
  /// Whether a row with no items is passed on once, with NULLs.
  bool keeps_empty = false;
};

/// Its output has the input's columns, the item, and the item's position from 1.
stage_plan plan_unnest(const schema& input, unnest_spec spec);

}  // namespace cep
