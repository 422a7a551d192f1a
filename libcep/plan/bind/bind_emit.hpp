// EMIT CHANGES, and what it means for a query to go without.
#pragma once

#include "libcep/plan/bind/binder.hpp"

namespace cep {

enum class emit_mode : std::uint8_t {
  /// Each row once, when it is final.
  final_rows,
  /// The same, but a join needs no time bound.
  insertions,
  /// As in Flink: windows close before they show, and what would wait for the end is changes.
  updates,
  /// Changes that add up to the plain result after each row.
  changes,
};

struct emit_request {
  emit_mode mode = emit_mode::final_rows;
  /// The length of EVERY.
  std::optional<sql::expression> every;
  location where;
};

/// What a statement gives out of these rows. Changes have a first column `op`. Throws user_error if
/// the rows cannot be given in that mode.
node_ptr bind_emit(const binder& script, const node_ptr& rows, const emit_request& request);

}  // namespace cep
