// PROCTIME(): the time of arrival where a live source records it, and otherwise the event time.
#pragma once

#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/logical/logical_plan.hpp"
#include "libcep/plan/query.hpp"

namespace cep {

bool is_proctime(const sql::expression& written);

/// Whether it is PROCTIME(), or a name that the script gives to that somewhere.
bool stands_for_proctime(const sql::script& script, const sql::expression& written);

/// A source's rows without their proctime_column, if they have that.
node_ptr without_proctime(const node_ptr& rows, const location& where);

/// The same rows, with their columns in place. `indexes` has that of PROCTIME(), unless the rows
/// have no time at all.
located_columns with_proctime(const logical_plan& plan, const node_ptr& rows,
                              const std::function<void(const diagnostic&)>& warn,
                              const location& where);

}  // namespace cep
