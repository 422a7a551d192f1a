// The clauses of one SELECT, from WHERE to LIMIT.
#pragma once

#include "libcep/plan/bind/binder.hpp"

namespace cep {

/// `from` stands for the SELECT's own FROM. `ordering` has the ORDER BY and LIMIT that apply to it,
/// and is null for a branch of a UNION ALL.
node_ptr bind_select(binder& script, const sql::select& select, relation from,
                     const sql::query* ordering);

}  // namespace cep
