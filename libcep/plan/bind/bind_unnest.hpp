// UNNEST, as a join with the rows whose arrays it opens.
#pragma once

#include "libcep/plan/bind/binder.hpp"

namespace cep {

/// `table` is an UNNEST, with its aliases. `join` is null if nothing stands to its left.
relation bind_unnest(const binder& script, relation rows, const sql::table& table,
                     const sql::join_table* join);

}  // namespace cep
