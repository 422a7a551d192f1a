// Turns part of one Arrow array into a column, which shares its memory where the layouts agree.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "libcep/arrow/arrow_import.hpp"
#include "libcep/arrow/arrow_type.hpp"

namespace cep {

/// A value that our type cannot hold becomes NULL, and is added to `misfits` with what it is.
column import_array(const arrow_type& type, const shared_arrow_array& array, std::int64_t first,
                    std::size_t count, std::vector<arrow_misfit>& misfits);

}  // namespace cep
