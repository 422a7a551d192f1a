// IN and EXISTS with a subquery, as joins.
#pragma once

#include <map>

#include "libcep/plan/bind/binder.hpp"

namespace cep {

/// The value of each test that has a subquery, over the columns of the rows.
using subquery_values = std::map<const sql::query*, expression>;

/// Joins the rows to each subquery of the SELECT's items and WHERE. Their columns stay where they
/// are. A test that is a whole condition of WHERE leaves out the rows that fail it.
subquery_values bind_subqueries(binder& script, const sql::select& select, relation& rows);

}  // namespace cep
