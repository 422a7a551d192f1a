// What one actor is doing at a moment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "libcep/flow/rule_matches.hpp"
#include "libcep/flow/stage.hpp"

namespace cep {

enum class activity : std::uint8_t {
  working,
  awaiting_input,
  /// A reader has not returned its credit.
  awaiting_output,
  /// A source has nothing to read, or a sink's destination is not keeping up.
  awaiting_outside,
  /// A source that has run ahead of another.
  paused,
  finished,
};

/// The counts of rows and the busy time start again at a reload; those in `report` do not.
struct actor_status {
  std::string name;
  std::string thread;
  /// See thread_plan::node.
  std::string node;
  activity doing = activity::working;
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  /// Time spent working, out of `age`.
  duration busy{0};
  duration age{0};
  /// Rows that have arrived and that the stage has not been given yet.
  std::uint64_t queued_rows = 0;
  std::size_t queued_bytes = 0;
  std::size_t state_bytes = 0;
  /// The frontier of its inputs, and the highest of its outputs.
  timestamp input_time = start_of_time;
  timestamp output_time = start_of_time;
  /// The actor upstream whose frontier is lowest, and so sets input_time. Empty if there is none.
  std::string slowest_input;
  stage_report report;
  /// Empty unless it runs rules. They last through a reload.
  std::vector<rule_matches> matches;
};

}  // namespace cep
