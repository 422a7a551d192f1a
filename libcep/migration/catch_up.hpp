// Sees to it that a query which is edited to read a source in the other order gets each row once.
// See order_switch.hpp.
#pragma once

#include "libcep/migration/waiting_rows.hpp"

namespace cep {

/// The rows that its readers would miss are made to wait for them, and those that they have had
/// become seen_rows. `map` runs the stages of the new graph.
void catch_up(const graph_change& change, const snapshot& old, const row_mapper& map,
              migrated_state& into);

}  // namespace cep
