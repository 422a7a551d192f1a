#include "libcep/plan/bind/event_time.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// The step at which an untimed node's rows lose their time, or the source that has none.
const plan_node& first_untimed(const plan_node& node) {
  for (const node_ptr& input : node.inputs) {
    if (!input->facts.timed) return first_untimed(*input);
  }
  return node;
}

std::string how_to_name_time(std::string_view column) {
  return fmt::format(
      "name a source's time with --time {0} (or {0}:ms for numbers), with time = \"{0}\" in a "
      "topology, or with WATERMARK FOR in CREATE TABLE",
      printable(column));
}

[[noreturn]] void refuse_untimed(const plan_node& node, std::string_view column,
                                 std::string_view what, const location& where) {
  const bool from_source = first_untimed(node).inputs.empty();
  throw user_error(fmt::format("{} needs an event time, and these rows have none", what), where,
                   from_source ? how_to_name_time(column)
                               : "the results of ORDER BY, of windows of rows and of GROUP BY with "
                                 "no window have no event time; use the time before that step");
}

[[noreturn]] void refuse_time(const plan_node& node, const expression& time, std::string_view what,
                              const location& where) {
  const std::string name = time.as_column() ? time.name() : to_string(time);
  if (!node.facts.timed) refuse_untimed(node, time.as_column() ? name : "COLUMN", what, where);
  std::string hint = "use ";
  for (const field& each : node.columns) {
    if (each.time && each.name != "rowtime") hint += in_quotes(each.name) + " or ";
  }
  hint += "rowtime";
  if (time.as_column() && node.facts.has_arrival_order) hint += "; or " + how_to_name_time(name);
  throw user_error(
      fmt::format("{} needs a time column, and {} is not the event time", what, in_quotes(name)),
      where, hint);
}

std::optional<duration> in_unit(const value& number, time_unit unit) {
  std::optional<timestamp> since_epoch;
  if (const auto* real = std::get_if<double>(&number)) since_epoch = to_timestamp(*real, unit);
  if (const auto* whole = std::get_if<std::int64_t>(&number)) {
    if (unit != time_unit::ps || *whole % 1'000 == 0) since_epoch = to_timestamp(*whole, unit);
  }
  return since_epoch ? std::optional(since_epoch->time_since_epoch()) : std::nullopt;
}

std::optional<duration> closing_lag(const plan_node& node, std::size_t column) {
  const auto& known = node.facts.closing_lags;
  if (const auto found = known.find(column); found != known.end()) return found->second;
  const field& key = node.columns[column];
  if (!key.time || key.type != data_type::timestamp || node.facts.has_arrival_order) {
    return std::nullopt;
  }
  return key.time->lag;
}

}  // namespace

std::optional<time_attribute> time_of(const plan_node& node, const expression& candidate) {
  const auto index = candidate.as_column();
  return index ? node.columns[*index].time : std::nullopt;
}

void require_event_time(const plan_node& node, std::string_view what, const location& where) {
  if (!node.facts.timed) refuse_untimed(node, "COLUMN", what, where);
}

node_ptr order_by_time(const node_ptr& input, const expression& time, std::string_view what,
                       const location& where) {
  const auto attribute = time_of(*input, time);
  if (!attribute) refuse_time(*input, time, what, where);
  if (attribute->lag == duration::zero()) return input;
  return make_node(resort_op{*time.as_column()}, {input}, time_use::needed,
                   {.finite = input->facts.finite});
}

node_ptr make_rowtime(const node_ptr& input) {
  return make_node(rowtime_op{}, {input}, time_use::needed, input->facts);
}

duration length_of(const expression& length, const field* time, std::string_view what,
                   const location& where) {
  const value* constant = length.as_constant();
  if (const auto* interval = std::get_if<duration>(constant)) return *interval;
  const bool is_number = length.type() == data_type::bigint || length.type() == data_type::real;
  if (constant == nullptr || is_null(*constant) || !is_number || time == nullptr || !time->time ||
      time->type == data_type::timestamp) {
    throw user_error(fmt::format("{} must be a constant INTERVAL", what), where,
                     "write it as INTERVAL '5' SECOND");
  }
  if (const auto converted = in_unit(*constant, time->time->unit)) return *converted;
  throw user_error(fmt::format("{} must be whole nanoseconds, and at most 292 years", what), where);
}

std::optional<closing_key> find_closing_key(const plan_node& node,
                                            std::span<const std::size_t> keys) {
  std::optional<closing_key> soonest;
  for (const std::size_t key : keys) {
    const auto lag = closing_lag(node, key);
    if (lag && (!soonest || *lag < soonest->lag)) soonest = {key, *lag};
  }
  return soonest;
}

void keep_window_bound(const plan_node& node, const std::optional<closing_key>& closing,
                       std::size_t column, field& result) {
  const auto& bounds = node.facts.closing_lags;
  const bool closes_at_end =
      closing && bounds.contains(closing->column) && closing->lag <= duration(1);
  if (!closes_at_end || !bounds.contains(column)) return;
  result.time = {.lag = std::max(bounds.at(column), duration::zero())};
}

}  // namespace cep
