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

/// Of results at one time, those that deadlines decide come first, then those that rows do, and
/// then those that the end of the input does.
inline constexpr std::uint64_t row_tie_bit = std::uint64_t{1} << 62U;
inline constexpr std::uint64_t end_tie_bit = std::uint64_t{1} << 63U;

/// What make_pattern_stage makes, for a stage that runs it inside itself.
class timed_pattern : public stage {
 public:
  /// Until then, on_time gives nothing.
  virtual timestamp next_deadline() const = 0;
  /// Gives results their ties even if there is no PARTITION BY. Every batch must then have ties.
  virtual void keep_ties() = 0;
};

std::unique_ptr<stage> make_pattern_stage(std::shared_ptr<const compiled_pattern> pattern,
                                          const stage_context& context);

}  // namespace cep::recognition
