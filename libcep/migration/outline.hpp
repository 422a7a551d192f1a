// As much of a placed graph as the reload rules ask about. A checkpoint holds it, since the graph
// itself is gone when the run resumes.
#pragma once

#include <string>
#include <vector>

#include "libcep/flow/placement.hpp"

namespace cep {

struct stage_outline {
  /// Its plan cannot make a stage.
  graph_stage stage;
  /// For each output, the columns that were filled.
  std::vector<column_mask> wanted;
  /// The thread of each instance, without its actors. Empty if the stage did not run.
  std::vector<thread_plan> threads;
};

/// In the order of the graph.
using graph_outline = std::vector<stage_outline>;

graph_outline outline_of(const wiring& actors, const placement& threads);

struct outlined_graph {
  wiring actors;
  placement threads;
};

/// Throws run_error if no graph has this outline.
outlined_graph graph_of(const graph_outline& outline);

void write_outline(encoder& out, const graph_outline& outline);
/// Throws run_error if the bytes are damaged.
graph_outline read_outline(decoder& in);

}  // namespace cep
