// The operators that put rows in another order: ORDER BY, top N, and sorting by a lagging time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcep/data/row_key.hpp"
#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

/// ORDER BY on a finite input: the same columns, none of which serves as time, at end_of_input.
/// Rows with equal keys keep their order. With `keep`, only so many of the first are held and
/// emitted.
stage_plan plan_sort(const schema& input, std::vector<sort_key> order,
                     std::optional<std::uint64_t> keep = {}, column_ids ids = {});

enum class rank_kind : std::uint8_t { row_number, rank, dense_rank };

/// The keys as something to hash, with `ids` in place of their columns.
std::uint64_t hash_order(std::span<const sort_key> order, const column_ids& ids);

struct top_n_spec {
  schema input;
  std::vector<std::size_t> partition;
  std::vector<sort_key> order;
  rank_kind kind = rank_kind::row_number;
  /// The name of the rank's column.
  std::string name;
  /// Rows of a higher rank are dropped, and take no memory.
  std::optional<std::uint64_t> max_rank;
  /// One of the partition columns. Without it, all rows are emitted at end_of_input.
  std::optional<closing_key> closing;
};

/// The input's columns and a BIGINT rank. Rows of equal event time are ordered by partition, then
/// by `order`, then as they came. If the closing key is the event time (a lag of 0), all time
/// attributes stay; otherwise only the closing key serves as time.
stage_plan plan_top_n(top_n_spec spec, column_ids ids = {});

/// Makes a column that has a time_attribute the event time, by holding rows back for its lag. Rows
/// of equal time keep their order; one whose time is NULL is rejected. The columns are the same,
/// and only that one serves as time, with no lag.
stage_plan plan_resort(const schema& input, std::size_t time_column, column_ids ids = {});

}  // namespace cep
