// A join holds only the rows and columns of a look-up table that it needs. When a reload changes
// what is needed, or the table has been edited, it has to be read again.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "libcep/migration/matching.hpp"

namespace cep {

/// A source that can be read again while a run goes on, since nothing but joins remembers its rows,
/// and they remember no more than those.
struct replaceable_table {
  stage_id reader{};
  /// The stages that give its joins their tables, and the first stages of those joins' streams.
  std::set<stage_id> loaders;
  std::set<stage_id> stream_readers;
};

std::vector<replaceable_table> replaceable_tables(const traced_graph& graph);

/// Those whose rows go to nothing but the tables of joins.
std::set<stage_id> stages_that_fill_tables(const traced_graph& graph);

struct table_edits {
  /// The names of replaceable tables whose rows have changed.
  std::set<std::string> sources;
  /// The old stages that have finished. A join that has needs no new table.
  std::set<std::string> finished;
};

/// The stages of the new graph that must start afresh so that every table is whole and as its query
/// now has it. `kept` has an entry for each stage that would otherwise keep its state. A source is
/// among them only if it can restart, and its rows go to nothing but joins' tables.
std::set<stage_id> stages_with_stale_tables(const traced_graph& before, const traced_graph& after,
                                            const stage_pairs& kept, const table_edits& edits);

/// Whether rows that were sent to one edge of the old graph have what is read at one of the new.
bool rows_still_suit(const traced_graph& before, edge was, const traced_graph& after, edge is);

}  // namespace cep
