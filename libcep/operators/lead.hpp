// LEAD: for each row, a value of a later row in its partition.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libcep/operators/over.hpp"

namespace cep {

struct lead_spec {
  std::vector<std::size_t> partition;
  /// With its offset counted forwards.
  over_lag function;
};

std::uint64_t lead_id(const lead_spec& spec, const column_ids& input);

/// The input's rows, in their order and with their times, and one more column. A row waits for the
/// one that it looks at, or for the end, and all later rows wait behind it.
stage_plan plan_lead(const schema& input, lead_spec spec, column_ids ids = {});

}  // namespace cep
