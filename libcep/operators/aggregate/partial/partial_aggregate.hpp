// An aggregate in two steps: one for each part of a group's rows, and one that combines the parts.
#pragma once

#include <cstddef>

#include "libcep/operators/aggregate/catalog.hpp"

namespace cep {

/// Whether its result is the same bytes however its rows are split up, and in whatever order.
bool combines_exactly(const aggregate_call& call);

/// Its result is the state of the aggregate, as a VARCHAR.
aggregate_call partial_of(aggregate_call call);

/// Over a column of those results. If one of them is NULL, as when a reload has added the
/// aggregate, so is this result.
aggregate_call combined_of(aggregate_call call, std::size_t partials);

}  // namespace cep
