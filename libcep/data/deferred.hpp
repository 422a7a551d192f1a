// Columns whose values are still in the text that they were read from. They have been validated,
// and are converted only for the rows that a filter lets through. Only a stage whose plan has
// `reads_eagerly` is given any.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "libcep/data/batch.hpp"

namespace cep {

/// The records of one chunk. Any thread may convert them.
class deferred_records {
 public:
  virtual ~deferred_records() = default;

  /// The given rows, which ascend, of at least the columns that were deferred.
  virtual std::vector<column> convert(std::span<const row_index> rows) const = 0;
};

struct deferred_values {
  std::shared_ptr<const deferred_records> records;
  /// Among the columns that deferred_records::convert gives.
  std::size_t index = 0;
};

bool has_deferred(const batch& rows);

/// The same rows with no deferred column. If there were any, it stores no other rows.
batch convert_deferred(const batch& rows);
/// The same, with the columns that are not wanted absent.
batch convert_wanted(const batch& rows, const column_mask& wanted);

/// As `take` on each for rows that ascend, but records are converted once for all the columns that
/// share them.
std::vector<column> take_each(std::span<const column> sources, std::span<const row_index> rows);

}  // namespace cep
