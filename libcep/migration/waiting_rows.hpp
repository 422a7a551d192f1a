// The rows that wait in a stage's merge at a barrier, and their way into a graph that has changed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "libcep/migration/graph_change.hpp"

namespace cep {

struct mapped_rows {
  /// For each output.
  std::vector<std::vector<batch>> outputs;
  std::uint64_t rejected = 0;
};

/// Takes rows through one stateless stage of a graph, outside any run.
using row_mapper = std::function<mapped_rows(edge into, const std::vector<batch>& rows)>;

/// The wiring must outlive the result.
row_mapper mapper_of(const wiring& actors);

/// What would become of the rows that wait for one stateless stage, if they were taken on as far as
/// the next operators and sinks. They go there if an edit leaves that stage no like successor.
struct forwarded_rows {
  struct arrival {
    edge at;
    std::vector<batch> batches;
  };

  std::vector<arrival> arrivals;
  std::uint64_t rejected = 0;
};

/// By the stage that they waited for.
using forwarded_by_stage = std::map<stage_id, forwarded_rows>;

/// It needs the old graph's code, so a checkpoint holds the result.
forwarded_by_stage forward_waiting_rows(const wiring& actors, const snapshot& saved);

/// Moves the waiting rows of `old` to the stages of `into`, or warns of those that have no place.
void rehome_waiting_rows(const graph_change& change, const snapshot& old,
                         const forwarded_by_stage& forwarded, migrated_state& into);

/// Has sorted rows that no stage has numbered wait at an edge of the new graph.
void add_waiting_rows(const traced_graph& graph, edge at, std::vector<batch> rows, snapshot& into);

/// Makes each needed column that the rows lack NULL, and says whether there was one.
bool fill_with_nulls(batch& rows, const schema& columns, const column_mask& needed);

}  // namespace cep
