// FILL: gives each key a result for every window after its first, also where it has no rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libcep/operators/window/window.hpp"

namespace cep {

/// What a column of a window's results is. The first three are in the order of window_fields.
enum class result_part : std::uint8_t { start, end, time, key, count, value };

struct gap_fill_spec {
  /// Its input is the results, at the times of their windows' ends. It has a grid and a `fill`.
  window_spec window;
  /// One for each column.
  std::vector<result_part> parts;
  engine_options limits;
};

std::uint64_t gap_fill_id(const gap_fill_spec& spec, const column_ids& input);

/// The results and those of the empty windows, in which a count is 0.
///
/// An empty window's result goes out when it closes, up to the last window that the input's time
/// reaches. A linear one goes out just before its key's next result and with that one's time, so no
/// column then serves as time, and none follows a key's last.
stage_plan plan_gap_fill(const gap_fill_spec& spec, column_ids ids = {});

}  // namespace cep
