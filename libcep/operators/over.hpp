// OVER: for each row, functions of the rows before it in its partition.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/aggregate/catalog.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

/// ROWS n PRECEDING: the row and up to n before it. Nothing is UNBOUNDED PRECEDING.
struct rows_frame {
  std::optional<std::int64_t> preceding;

  friend bool operator==(const rows_frame&, const rows_frame&) = default;
};

/// RANGE d PRECEDING: the rows whose event time is from d before the row's up to the row's own,
/// both included. Nothing is UNBOUNDED PRECEDING.
struct range_frame {
  std::optional<duration> preceding;

  friend bool operator==(const range_frame&, const range_frame&) = default;
};

using over_frame = std::variant<rows_frame, range_frame>;

struct over_aggregate {
  aggregate_call call;
  over_frame frame;
};

/// The argument's value `offset` rows earlier; the offset is not negative.
struct over_lag {
  std::string name;
  std::size_t argument = 0;
  std::int64_t offset = 1;
  /// A column of the argument's type, whose value in the current row is given when there is no such
  /// earlier row. Without it, that gives NULL.
  std::optional<std::size_t> fallback;
};

/// Counts from 1.
struct over_row_number {
  std::string name;
};

using over_function = std::variant<over_aggregate, over_lag, over_row_number>;

/// By the function, its frame and the ids of its arguments.
std::uint64_t over_function_id(const over_function& function, const column_ids& input);

struct over_spec {
  schema input;
  std::vector<std::size_t> partition;
  std::vector<over_function> functions;
};

/// The input's rows, in their order and with their times and time attributes, and a column appended
/// for each function. With a RANGE frame a row waits until time has passed it; otherwise it goes
/// out at once, and the input needs no event time.
///
/// plan_sort gives all rows one time. After it, ROWS frames follow any ORDER BY, and an unbounded
/// RANGE frame is the whole partition.
stage_plan plan_over(over_spec spec, column_ids ids = {});

}  // namespace cep
