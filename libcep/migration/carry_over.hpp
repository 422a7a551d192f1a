// Makes what a new graph loads out of what an old one saved.
#pragma once

#include "libcep/migration/waiting_rows.hpp"

namespace cep {

/// `forwarded` is of the old graph, and `map` runs the stages of the new one.
migrated_state migrate(const graph_change& change, snapshot saved,
                       const forwarded_by_stage& forwarded, const row_mapper& map);

}  // namespace cep
