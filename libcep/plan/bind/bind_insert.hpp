// INSERT INTO a table, whose columns the query's are given in order.
#pragma once

#include "libcep/plan/logical/plan_node.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

/// The rows, with the table's columns. One that the statement does not list is NULL. A table that
/// declares none takes the rows as they are.
node_ptr bind_insert(const node_ptr& rows, const sql::create_table& table,
                     const sql::query_statement& statement);

}  // namespace cep
