// Finds the next row that threads which wait for a key have to look at, without going through the
// rows before it. Labelling many long matches would otherwise cost their number times their length.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "libcep/operators/pattern/conditions.hpp"

namespace cep::recognition {

/// An index over the rows of one partition. It is made as it is needed, and is never saved.
class row_finder {
 public:
  /// The first row after `covered` that the wait does not cover, or else `end`. The wait covers
  /// that row, and all before `end` have been tested.
  row_number first_uncovered(const conditions& defined, const key_wait& wait, row_place covered,
                             row_number end);

  std::size_t memory_bytes() const;

 private:
  void extend(const conditions& defined, row_store& rows, row_number end);

  /// The rows that are listed.
  row_number first_ = 0;
  row_number end_ = 0;
  absl::flat_hash_map<std::uint64_t, absl::InlinedVector<row_number, 1>> by_key_;
  std::vector<row_number> without_traits_;
  /// For each test, the rows at which its outcome changes.
  std::array<std::vector<row_number>, 8 * sizeof(row_traits::passed)> changes_;
  std::uint16_t last_passed_ = 0;
};

}  // namespace cep::recognition
