// The kinds of window, and the operators that group rows by them. A time window is [start, end) on
// the event time of its input's rows; to use another column, put plan_resort before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/aggregate/catalog.hpp"
#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

/// Windows that start at offset + n * slide. TUMBLE is a hop whose slide is its size.
struct hop_window {
  duration slide{0};
  duration size{0};
  duration offset{0};
};

/// Windows that start at offset + n * size, and end after each step. The step divides the size.
struct cumulate_window {
  duration step{0};
  duration size{0};
  duration offset{0};
};

/// Tumbling windows on the clocks of a named time zone, so that a day may have 23 or 25 hours.
struct zoned_window {
  /// A whole number of days.
  duration size{0};
  std::string zone;
  duration offset{0};
};

/// Rows of one key that are less than `gap` apart. It ends one gap after its last row.
struct session_window {
  duration gap{0};
};

/// `size` rows of one key, starting at its first row and at every `slide`th after that.
struct row_window {
  std::int64_t slide = 0;
  std::int64_t size = 0;
  /// False if the rows' times mean nothing, which makes the window's bounds NULL.
  bool timed = true;
};

using window_shape =
    std::variant<hop_window, cumulate_window, zoned_window, session_window, row_window>;

std::uint64_t hash_shape(const window_shape& shape);

/// What a window with no rows gives: see gap_fill.hpp.
enum class gap_filling : std::uint8_t { none, null, previous, linear };

struct window_spec {
  schema input;
  window_shape shape;
  /// The group keys, which are also the PARTITION BY of a session or a row window.
  std::vector<std::size_t> keys;
  /// Where a shape that makes no sense (a size of zero, an unknown zone) is reported.
  location where;
  /// For a session over rows that may be late: the TIMESTAMP column of their own times.
  std::optional<std::size_t> own_time;
  /// Only plan_gap_fill heeds it.
  gap_filling fill = gap_filling::none;
};

/// One row for each window and key that has rows. Its columns are the keys, then window_start,
/// window_end and window_time (the end less 1 ns), then the aggregates.
///
/// A time window's row has the event time window_end, and rows of equal time are ordered by key.
/// window_end has a time_attribute with no lag, window_time one with 1 ns, and window_start one
/// with the longest window's length, except for a session.
///
/// A row window's start is its first row's time, and its end and window_time are its last row's. It
/// is emitted with the row that fills it, or else at end_of_input, so no column serves as time.
stage_plan plan_window_aggregate(const window_spec& window, std::vector<aggregate_call> aggregates,
                                 const engine_options& options, column_ids ids = {});

/// Each input row once for each window that holds it, with window_start, window_end and window_time
/// appended.
///
/// For hop, cumulate and zoned windows, which ignore the keys, rows go out at once and keep their
/// times and time attributes; window_start gets one too. Rows of a session go out when it closes,
/// with the event time window_end, and only window_end and window_time serve as time. Rows of a row
/// window go out when its aggregate would, and no column serves as time.
stage_plan plan_window_columns(const window_spec& window, const engine_options& options,
                               column_ids ids = {});

struct group_spec {
  schema input;
  std::vector<std::size_t> keys;
  std::vector<aggregate_call> aggregates;
  /// One of the keys. Without it, all groups are emitted at end_of_input.
  std::optional<closing_key> closing;
};

/// GROUP BY with no window of its own. The columns are the keys, then the aggregates; rows of equal
/// time are ordered by key. With no keys there is exactly one row, even for an empty input. The
/// closing key serves as time; if it is the event time (a lag of 0), other keys that did so still
/// do.
stage_plan plan_group_by(group_spec spec, column_ids ids = {});

/// SELECT DISTINCT: passes on, at once, the first row of each combination of the key columns.
stage_plan plan_distinct(const schema& input, std::vector<std::size_t> keys, column_ids ids = {});

}  // namespace cep
