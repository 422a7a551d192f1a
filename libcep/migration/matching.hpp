// Finds the stage of an old graph that each stage of a new one goes on from.
#pragma once

#include <map>

#include "libcep/migration/lineage.hpp"

namespace cep {

/// By the stage of the new graph.
using stage_pairs = std::map<stage_id, stage_id>;

struct stage_matches {
  /// The new stage may have the old one's state.
  stage_pairs kept;
  /// It takes the old one's place, and starts afresh.
  stage_pairs replaced;
};

/// State goes to a stage of the same owner, state identity and lineage. Among several, the logic
/// around them decides, and where that leaves a doubt, none gets it. A sink also goes on from one
/// of another name that wrote the same file.
stage_matches match_stages(const traced_graph& before, const traced_graph& after);

/// Whether the two differ in nothing but the rows that they are given.
bool have_same_definition(const stage_spec& old, const stage_spec& next);

}  // namespace cep
