// For code that puts columns together from their arrays, and not through a column_builder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "libcep/data/column.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

/// Throws run_error if a column's offsets cannot count so many elements.
inline void require_offsets_fit(std::size_t elements) {
  if (elements > UINT32_MAX)
    throw run_error("one batch holds over 4 GiB in a column; lower engine.batch_rows");
}

inline bool has_null_among(const column& values, std::span<const row_index> rows) {
  if (!values.may_have_nulls()) return false;
  const std::uint64_t* const words = values.validity().data();
  std::uint64_t valid = 1;
  for (const row_index row : rows) valid &= words[row / 64] >> (row % 64);
  return valid == 0;
}

/// The same values, of which other rows are NULL.
inline column with_validity(const column& values, validity_bitmap validity) {
  const data_type type = values.type();
  if (has_offsets(type)) return {type, values.bytes(), values.offsets(), std::move(validity)};
  if (type == data_type::boolean)
    return {type, values.bytes().slice(0, values.size()), std::move(validity)};
  return {type, values.bytes().as<std::int64_t>().slice(0, values.size()), std::move(validity)};
}

/// So many rows that are all NULL.
column null_column(data_type type, std::size_t rows);

}  // namespace cep
