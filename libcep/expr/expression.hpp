// An immutable, typed expression over the columns of one row. The functions that make one check
// types, add implicit casts and fold constants; each throws user_error at `where` if it cannot.
//
// type_rules.hpp has the implicit casts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/data/value.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

struct expression_node;

enum class expression_kind : std::uint8_t {
  column,
  constant,
  /// An operator or a function.
  call,
  /// Of its one argument to its own type.
  cast,
  /// As a cast, but NULL where that would fail.
  try_cast,
  /// AND and OR. They have two or more arguments, none of their own kind.
  conjunction,
  disjunction,
  /// The arguments are condition, result, condition, result ... and the ELSE result.
  case_when,
  coalesce,
};

/// A shared handle, cheap to copy and safe on any thread.
class expression {
 public:
  /// The NULL literal, which takes whatever type is asked of it, and is otherwise a BIGINT.
  expression();
  explicit expression(std::shared_ptr<const expression_node> node) : node_(std::move(node)) {}

  expression_kind kind() const;
  data_type type() const;
  bool is_null_literal() const;
  /// A column's name, or a call's in lower case: "+", "<=", "is null", "upper".
  const std::string& name() const;
  const std::vector<expression>& arguments() const;

  /// The index, if this is a column.
  std::optional<std::size_t> as_column() const;
  /// The value, as value_at gives it, if this is a constant; otherwise null.
  const value* as_constant() const;
  bool is_call(std::string_view function_name) const;

  /// A stable_hash of what == compares.
  std::uint64_t hash() const;

  const expression_node& node() const { return *node_; }

  /// Compares structure. Columns are equal if their indexes and types are, whatever their names.
  friend bool operator==(const expression& left, const expression& right);

 private:
  std::shared_ptr<const expression_node> node_;
};

/// The name serves only to show the column.
expression make_column(std::size_t index, data_type type, std::string name);
expression make_column(const schema& columns, std::size_t index);
/// A NULL value gives the NULL literal.
expression make_constant(value item);
expression make_null(data_type type);
/// A DOUBLE that is exactly these digits wherever a DECIMAL is wanted.
expression make_literal(double number, std::string digits);

/// A built-in operator or function, named in any letter case; function_catalog::call knows users'
/// functions too. SQL's special syntax is spelt as calls:
///
///     "+" "-" (one or two arguments) "*" "/" "%" "||" "=" "<>" "!=" "<" "<=" ">" ">="
///     "and" "or" (any number)  "not"  "between" (x, low, high)  "in" (x, item...)
///     "is null" "is not null" "is true" "is not true" "is false" "is not false"
///     "is distinct from" "is not distinct from"  "like" "ilike" (text, pattern[, escape])
///     "[]" (map, key)  "position" (part, text[, from])  "substring" (text, from[, count])
///     "trim" "ltrim" "rtrim" (text[, characters])  "overlay" (text, part, from[, count])
///     "extract" ('hour', time)  "floor" "ceil" (time, 'hour')
///     "timestampadd" ('month', count, time)  "timestampdiff" ('day', from, to)
///
/// BETWEEN becomes an AND of ">=" and "<=". BIGINT and DOUBLE are compared with no cast.
expression make_call(std::string_view name, std::vector<expression> arguments,
                     const location& where = {});

expression make_cast(expression from, data_type to, const location& where = {});
expression make_try_cast(expression from, data_type to, const location& where = {});

/// Each argument is evaluated only for the rows that those before it leave undecided. The AND of
/// nothing is TRUE, and the OR of nothing is FALSE.
expression make_and(std::vector<expression> conditions, const location& where = {});
expression make_or(std::vector<expression> conditions, const location& where = {});

/// `branches` is condition, result, condition, result ... and, if their number is odd, the ELSE.
expression make_case(std::vector<expression> branches, const location& where = {});
expression make_coalesce(std::vector<expression> choices, const location& where = {});

/// `from` as that type, by an implicit cast at most. `what` begins the message, as in
/// "WHERE needs a BOOLEAN, but price is a DOUBLE".
expression coerce(expression from, data_type to, std::string_view what, const location& where = {});

/// Coerces all to the one type that they can share, as for the branches of a UNION ALL.
void unify(std::span<expression> alternatives, std::string_view what, const location& where = {});

/// Canonical SQL text, with the columns' names.
std::string to_string(const expression& shown);

/// A stable_hash of the structure, in which column i counts as `columns[i]`.
std::uint64_t hash_over(const expression& tree, std::span<const std::uint64_t> columns);

/// The arguments of an AND, nothing for TRUE, or else the condition itself.
std::vector<expression> conjuncts(const expression& condition);

/// Ascending, each once.
std::vector<std::size_t> columns_used(const expression& reader);
/// Sets the flag of each column that is used.
void mark_columns(const expression& reader, column_mask& used);

/// Offers each part of the tree, outermost first, and puts in its place whatever `replace` answers,
/// which must be of the same type. A part for which it answers nothing is searched further.
expression substitute(const expression& tree,
                      const std::function<std::optional<expression>(const expression&)>& replace);
/// Puts `columns[i]` in the place of column i.
expression substitute_columns(const expression& tree, std::span<const expression> columns);
/// Gives each column another index.
expression remap_columns(const expression& tree,
                         const std::function<std::size_t(std::size_t)>& new_index);

}  // namespace cep
