// The aggregate functions that a query can name, and the check of a call against them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/value.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

class aggregate_states;

struct aggregate_argument {
  data_type type = data_type::bigint;
  /// Set if the argument is the same for every row, as the fraction of a quantile has to be.
  std::optional<value> constant;
  location where;
};

/// A call as the user wrote it. count(*) has no arguments.
struct aggregate_request {
  std::string name;
  location where;
  std::vector<aggregate_argument> arguments;
  bool distinct = false;
  /// RESPECT NULLS, which only first and last (first_value, last_value) take.
  bool respect_nulls = false;
};

/// A function whose argument types have been checked.
struct bound_aggregate {
  data_type result = data_type::bigint;
  /// For `cep explain`: "count distinct", "approx_quantile 0.9".
  std::string description;
  std::function<std::unique_ptr<aggregate_states>()> make;
  /// Whether a row in which an argument is NULL is left out.
  bool skips_nulls = true;
  /// The BIGINT arguments, by index, that the states read as DOUBLE.
  std::vector<std::size_t> widened;
  /// Whether aggregate_op::leave takes away any pane exactly, and not only the oldest.
  bool removes_any_row = false;
};

/// An aggregate over columns of an operator's input.
struct aggregate_call {
  /// The name of the result's column.
  std::string name;
  bound_aggregate function;
  /// One column for each argument of the request, of exactly its type.
  std::vector<std::size_t> arguments;
  /// A BOOLEAN column: only rows in which it is TRUE count.
  std::optional<std::size_t> filter;
};

/// Names are compared without regard to letter case. To add an aggregate that is written as a
/// struct, see user_aggregate.hpp.
class aggregate_catalog {
 public:
  using binder = std::function<bound_aggregate(const aggregate_request&)>;

  /// Starts with the built-in aggregates.
  aggregate_catalog();

  /// Throws user_error if the name is taken. It is only ever given plain types.
  void add(std::string_view name, binder bind_call);
  /// The same for one that is given its arguments as they are.
  void add_for_any_type(std::string_view name, binder bind_call);
  bool takes_any_type(std::string_view name) const;
  /// Whether it is built in since release 0.1, and so gives way to a program's own of that name.
  bool gives_way(std::string_view name) const;

  bool contains(std::string_view name) const;
  std::vector<std::string> names() const;

  /// Throws user_error if there is no such aggregate, or if it does not take these arguments.
  bound_aggregate bind(const aggregate_request& request) const;

 private:
  std::map<std::string, binder> binders_;
  std::set<std::string> for_any_type_;
  std::set<std::string> giving_way_;
};

}  // namespace cep
