// Carries a checkpoint over to the graph that is to resume from it, by the reload rules. It is
// pure.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "libcep/migration/checkpoint.hpp"
#include "libcep/migration/reload_plan.hpp"

namespace cep {

struct resume_plan {
  reload_plan changes;
  /// What the new graph loads.
  snapshot saved;
  /// The counts of the stages that are gone, now or earlier.
  run_result departed;
  std::vector<std::string> warnings;
  /// The rows of the checkpoint that have no place in the new graph.
  std::uint64_t rows_dropped = 0;
};

/// Throws user_error, at `where`, if the graph cannot go on from the checkpoint. `edited` names
/// the look-up tables that are to be read again.
resume_plan plan_resume(checkpoint from, const wiring& after, const placement& threads,
                        const location& where, const std::set<std::string>& edited = {});

/// The same for a graph that is given by its specs, whose stages `map` runs.
resume_plan plan_resume(checkpoint from, graph_spec after, const row_mapper& map,
                        const location& where, const std::set<std::string>& edited = {});

/// Has the checkpoint know a file by another path, as when the run is started in another folder.
void rename_file(checkpoint& whole, const std::string& from, const std::string& to);

}  // namespace cep
