// Reads a time column as event times.
#pragma once

#include "libcep/data/column.hpp"

namespace cep {

/// For each row of a TIMESTAMP, BIGINT or DOUBLE column, its time rounded down to nanoseconds, or
/// start_of_time if it is NULL or out of range.
shared_span<timestamp> event_times(const column& values, time_unit unit);

}  // namespace cep
