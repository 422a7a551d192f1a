// CREATE TABLE: a source, declared in SQL.
#pragma once

#include "libcep/plan/catalog.hpp"
#include "libcep/plan/logical/logical_plan.hpp"
#include "libcep/plan/query.hpp"

namespace cep {

/// Adds the table's source to the plan, and gives its rows with their computed columns.
node_ptr add_table(logical_plan& plan, const sql::create_table& table, const query_setup& setup,
                   const catalog& functions, proctime_use proctime);

}  // namespace cep
