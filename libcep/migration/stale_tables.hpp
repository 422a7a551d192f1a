// A look-up table is read once, and a join holds only the rows and columns of it that it needs.
// When a reload changes what is needed, the table has to be read again.
#pragma once

#include <set>

#include "libcep/migration/matching.hpp"

namespace cep {

/// The stages of the new graph that must start afresh so that every table is whole and as its query
/// now has it. `kept` has an entry for each stage that would otherwise keep its state. A source is
/// among them only if it can restart, and its rows go to nothing but joins' tables.
std::set<stage_id> stages_with_stale_tables(const traced_graph& before, const traced_graph& after,
                                            const stage_pairs& kept);

/// Whether rows that were sent to one edge of the old graph have what is read at one of the new.
bool rows_still_suit(const traced_graph& before, edge was, const traced_graph& after, edge is);

}  // namespace cep
