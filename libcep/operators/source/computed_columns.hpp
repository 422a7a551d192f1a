// Binds the columns that a source adds to its records: their file and line, those that are declared
// with AS, and the event time if `time` is an expression.
#pragma once

#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/operators/source/row_completer.hpp"

namespace cep {

/// Appends them to `columns` too, and has options.time_column name a column. Throws user_error.
std::vector<added_column> bind_added_columns(const stage_setup& setup, read_options& options,
                                             schema& columns);

}  // namespace cep
