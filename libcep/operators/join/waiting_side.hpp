// The rows of one side of a join by a constant interval, or of a look-up, that can be matched.
#pragma once

#include <algorithm>
#include <vector>

#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/join/event_store.hpp"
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

/// The store holds, in order, rows that have expired, that have arrived, and that have only been
/// admitted with their batch.
struct waiting_side {
  waiting_rule rule;
  event_id oldest = first_event_id;
  event_id inserted_end = first_event_id;
  event_id arrived_end = first_event_id;

  std::vector<event_id> waiting_ids() const {
    std::vector<event_id> ids;
    for (event_id id = oldest; id != arrived_end; ++id) ids.push_back(id);
    return ids;
  }

  template <class Index>
  void drop_expired(join_side side, Index& index, event_store& events) {
    if (oldest == events.first()) return;
    if (is_older(inserted_end, oldest)) inserted_end = oldest;
    index.drop_before(side, oldest, inserted_end);
    events.drop_before(oldest);
  }
};

}  // namespace cep
