// Gives a written expression its meaning and its type.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "libcep/plan/bind/grouping.hpp"
#include "libcep/plan/bind/scope.hpp"
#include "libcep/plan/catalog.hpp"

namespace cep {

/// Every function here throws user_error, at the part that is at fault.
struct expression_binder {
  const catalog& functions;
  const scope& names;
  /// For messages: "WHERE".
  std::string_view clause;
  /// Sees each name, star and call before its arguments, and may answer for it. Without an answer,
  /// a name is looked up in `names`, a call is of a scalar function, and aggregates, OVER, RUNNING
  /// and FINAL are refused.
  std::function<std::optional<expression>(const sql::expression&)> resolve;

  expression bind(const sql::expression& written) const;
  /// A BOOLEAN.
  expression bind_condition(const sql::expression& written) const;
  /// The call of an aggregate, with its DISTINCT and FILTER. Its arguments are bound by this
  /// binder.
  planned_aggregate bind_aggregate(const sql::expression& call) const;

  bool is_aggregate(const sql::expression& written) const;
};

/// A BIGINT constant of zero or more. `what` begins the message: "the offset of LAG".
std::int64_t count_of(const expression& count, std::string_view what, const location& where);

}  // namespace cep
