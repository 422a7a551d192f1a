// An aggregate over a frame that ends a bounded way after the current row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "libcep/operators/over.hpp"

namespace cep {

struct following_spec {
  std::vector<std::size_t> partition;
  aggregate_call call;
  /// Whether the bounds count rows, or else nanoseconds of event time.
  bool counts_rows = true;
  /// How far after the current row the frame starts and ends. Nothing is UNBOUNDED PRECEDING. The
  /// end is not negative, and not before the start.
  std::optional<std::int64_t> start;
  std::int64_t end = 0;
  /// Whether all the rows of a partition have one time, as they do after a sort.
  bool has_whole_partitions = false;
};

std::uint64_t following_id(const following_spec& spec, const column_ids& input);

/// The input's rows, in their order and with their times, and one more column. A row waits until
/// its frame is whole, or for the end, and all later rows wait behind it.
stage_plan plan_following(const schema& input, following_spec spec, column_ids ids = {});

}  // namespace cep
