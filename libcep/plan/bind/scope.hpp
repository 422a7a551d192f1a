// The names that an expression can use, and what each stands for.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/expr/expression.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

struct scope_column {
  /// The table's alias or name; may be empty.
  std::string qualifier;
  std::string name;
  /// Usually a column of the node that the scope belongs to.
  expression value;
  /// `*` leaves it out, as it does `rowtime`.
  bool hidden = false;
  /// Only `t.name` and `t.*` reach it, as with each side's key after USING.
  bool qualified_only = false;
};

struct scope {
  std::vector<scope_column> columns;

  /// What `a.b` names: column b of table a, or else the nested field "a.b". An exact match comes
  /// before one in another letter case. Null if there is none; throws user_error if there are two.
  const scope_column* find(const std::vector<sql::identifier>& path) const;
  /// As find, but throws user_error, with the nearest name, if there is none.
  const scope_column& require(const std::vector<sql::identifier>& path) const;

  /// As find. Failing that, the path may go on into a column's fields, or name an object whose
  /// fields are columns, or be the end of one such column's name.
  std::optional<scope_column> look_up(const std::vector<sql::identifier>& path) const;
  /// As look_up, but throws as require does.
  scope_column resolve(const std::vector<sql::identifier>& path) const;

  /// What `*`, `t.*` or `nested.*` stands for. Throws user_error if that is nothing.
  std::vector<scope_column> expand(const sql::expression& star) const;
};

/// A name for each of the columns.
scope scope_of(const schema& columns, const std::string& qualifier = {});

}  // namespace cep
