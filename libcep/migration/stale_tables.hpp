// A look-up table is read once, and a join holds only the rows and columns of it that it needs.
// When a reload changes what is needed, the table has to be read again. All of this is pure.
#pragma once

#include <map>
#include <set>

#include "libcep/flow/wiring.hpp"

namespace cep {

/// The stages of the new graph that must start afresh so that every table is whole and as its query
/// now has it. `predecessors` has an entry for each stage that would otherwise keep its state.
/// A source is among them only if it is a file whose rows go to nothing but joins' tables.
std::set<stage_id> stages_with_stale_tables(const wiring& before, const wiring& after,
                                            const std::map<stage_id, stage_id>& predecessors);

/// Whether the rows of a stream of the old graph have what is read of one of the new.
bool rows_still_suit(const wiring& before, stream_id was, const wiring& after, stream_id is);

}  // namespace cep
