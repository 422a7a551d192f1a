// What an index is asked, and what it answers.
#pragma once

#include <cstdint>
#include <span>

#include <absl/container/inlined_vector.h>

#include "libcep/data/column.hpp"

namespace cep::rule_sets {

/// Filters, by their numbers.
using filter_list = absl::InlinedVector<std::uint32_t, 2>;

/// A filter, and a row that passes one of its tests.
struct filter_hit {
  std::uint32_t filter;
  row_index row;
};

/// `values[places[i]]` is the subject in `rows[i]`.
struct subject_values {
  const column& values;
  std::span<const row_index> places;
  std::span<const row_index> rows;
  /// A hit may be given more than once.
  buffer<filter_hit>& hits;

  /// A NULL passes none.
  void passes(std::size_t i, const filter_list& filters) const {
    if (values.is_null(places[i])) return;
    for (const std::uint32_t filter : filters) hits.push_back({filter, rows[i]});
  }
};

}  // namespace cep::rule_sets
