// What a plan can tell of time from a node's columns, and how it gets rows into the order of one.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "libcep/operators/closing_key.hpp"
#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// The time_attribute of the value, if it is a column that has one.
std::optional<time_attribute> time_of(const plan_node& node, const expression& candidate);

/// Throws user_error, with the mend, unless the rows have event times. `what` needs them: "TUMBLE".
void require_event_time(const plan_node& node, std::string_view what, const location& where);

/// The same columns, with `time` as the event time: a column that lags is sorted by again. Throws
/// user_error, with the mend, if it does not serve as time.
node_ptr order_by_time(const node_ptr& input, const expression& time, std::string_view what,
                       const location& where);

/// Appends the rows' event time as a column, `rowtime`. The input must be timed.
node_ptr make_rowtime(const node_ptr& input);

/// A constant length of time: an INTERVAL, or a number in the unit of a numeric time column.
/// `time` is null when the time is `rowtime`.
duration length_of(const expression& length, const field* time, std::string_view what,
                   const location& where);

/// The key that lets a group be completed soonest without waiting for the end of the input. A
/// source's own time is never one: to rely on it would drop late rows.
std::optional<closing_key> find_closing_key(const plan_node& node,
                                            std::span<const std::size_t> keys);

/// Results that a window's end completes have that end as their time, so its other bounds serve as
/// time too. `result` is the node's column `column`, as it is in those results.
void keep_window_bound(const plan_node& node, const std::optional<closing_key>& closing,
                       std::size_t column, field& result);

}  // namespace cep
