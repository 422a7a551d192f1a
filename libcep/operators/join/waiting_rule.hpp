// For how long the rows of a join by a constant interval, or of a look-up, can be matched.
#pragma once

#include <algorithm>

#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/join/join.hpp"

namespace cep {

/// How one side's rows wait for the other's.
struct waiting_rule {
  /// Whether a row can match any that arrives after it.
  bool waits = false;
  bool for_ever = false;
  /// It can from this long after its own time, until that long after.
  duration from{0};
  duration until{0};

  timestamp deadline(timestamp arrived) const {
    return for_ever ? end_of_input : std::min(saturating_add(arrived, until), end_of_input);
  }
  /// The earliest time of arrival whose deadline is not before `now`.
  timestamp earliest_alive(timestamp now) const {
    if (now > end_of_input) return end_of_time;
    return for_ever ? start_of_time : saturating_add(now, -until);
  }
};

inline waiting_rule waiting_rule_of(const join_spec& spec, join_side side) {
  if (const auto* lookup = std::get_if<table_lookup>(&spec.timing)) {
    return {side == lookup->table, true};
  }
  const auto& interval = std::get<time_interval>(spec.timing);
  const duration until = interval.reach(side);
  const duration from = -interval.reach(opposite(side));
  return {until >= duration::zero(), false, std::max(from, duration::zero()), until};
}

}  // namespace cep
