// Rows as the lines of PostgreSQL's COPY. The header is no text, and tells the sink's client of
// their columns, so that rows which wait in a checkpoint keep their meaning through an edit.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "libcep/flow/registry.hpp"

namespace cep {

struct copy_shape {
  schema columns;
  /// Empty if rows are only appended.
  std::vector<std::size_t> key;
};

/// Its writer goes by the sink's `key`.
format_type copy_format();
copy_shape shape_in_header(std::string_view header);

/// Whether a line has NULL in any of the key's columns.
bool has_null_key(std::string_view line, const copy_shape& shape);

}  // namespace cep
