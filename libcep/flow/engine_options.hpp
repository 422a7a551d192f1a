// The settings of a topology's [engine] table: how rows flow, and the limits on a run.
#pragma once

#include <cstddef>

namespace cep {

struct engine_options {
  /// The most rows in one batch.
  std::size_t batch_rows = 8192;
  /// Batches that one actor may have on their way to another.
  std::size_t credits = 4;
  /// Threads for the default placement, and so instances by default. 0 is one for each core.
  std::size_t threads = 0;
  /// Fail at the first late or rejected row.
  bool strict = false;
  /// Set by a [checkpoints] table: a later run may go on from what the stages save.
  bool checkpointed = false;

  /// Rows that wait in one actor for another input to catch up.
  std::size_t max_buffer_bytes = std::size_t{1} << 30U;
  /// The state of one instance of a stage.
  std::size_t max_state_bytes = std::size_t{4} << 30U;
  std::size_t max_line_bytes = std::size_t{16} << 20U;
  std::size_t max_columns = 10'000;
  std::size_t max_query_bytes = std::size_t{1} << 20U;
  /// Depth of expressions, subqueries and patterns.
  std::size_t max_nesting = 200;
  std::size_t max_windows_per_row = 1'000'000;
  /// Steps in a pattern, once its counted repeats and permutations are written out.
  std::size_t max_pattern_size = 100'000;
  /// Partial matches alive in one partition.
  std::size_t max_partial_matches = 100'000;

  /// If not, DECIMAL(p, s) is a DOUBLE, as it was in release 0.1.
  bool exact_decimals = true;

  friend bool operator==(const engine_options&, const engine_options&) = default;
};

}  // namespace cep
