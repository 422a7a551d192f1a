// What can be told of a script's names from its syntax alone. See also names_in, in query.hpp.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "libcep/sql/syntax_tree.hpp"

namespace cep {

/// How often each name stands in a FROM, in any letter case and whatever it means there.
class read_counts {
 public:
  explicit read_counts(const sql::script& script);

  std::size_t of(std::string_view name) const;

 private:
  std::map<std::string, std::size_t> counts_;
};

/// Whether the SELECT, or the ORDER BY of `ordering` (which may be null), has `rowtime` as a value,
/// outside its subqueries. The time argument of a window is not one.
bool uses_rowtime(const sql::select& select, const sql::query* ordering);

/// Whether the test holds for the table, which may be null, or for one that it is made of, outside
/// its subqueries.
bool any_table(const sql::table* table, const std::function<bool(const sql::table&)>& test);

/// The same for any part of the SELECT's expressions, outside its subqueries.
bool any_expression(const sql::select& select,
                    const std::function<bool(const sql::expression&)>& test);

/// The same for the whole script, with its subqueries and its computed columns.
bool any_select(const sql::script& script, const std::function<bool(const sql::select&)>& test);
bool any_expression(const sql::script& script,
                    const std::function<bool(const sql::expression&)>& test);

/// Whether the table, which may be null, is or holds a join, outside its subqueries.
bool has_join(const sql::table* table);

bool is_rowtime(const sql::expression& written);

}  // namespace cep
