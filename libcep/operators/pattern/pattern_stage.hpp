// The stage that runs a pattern: its partitions, their deadlines, and the results that wait to go.
#pragma once

#include <memory>

#include "libcep/operators/pattern/program.hpp"

namespace cep::recognition {

struct compiled_pattern {
  pattern_spec spec;
  program steps;
  /// How many rows before a match's first one PREV can reach.
  std::size_t look_behind = 0;
  /// Whether a partition must be remembered even when it has nothing undecided.
  bool outlives_matches = false;
  /// Those of row_format::stored_columns.
  column_ids stored_ids;
};

std::unique_ptr<stage> make_pattern_stage(std::shared_ptr<const compiled_pattern> pattern,
                                          const stage_context& context);

}  // namespace cep::recognition
