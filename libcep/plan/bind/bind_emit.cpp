#include "libcep/plan/bind/bind_emit.hpp"

#include <fmt/format.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/logical/updating.hpp"

namespace cep {
namespace {

bool is_unbounded_join(const plan_node& node) {
  return node.as<join_spec>() != nullptr && node.as<join_spec>()->unbounded;
}

void refuse_unbounded_joins(const node_ptr& rows) {
  if (const plan_node* step = find_step(rows, is_unbounded_join))
    throw user_error(std::vector{step->as<join_spec>()->unbounded.value()});
}

/// Whether it gives no row before the end of an input that may never end.
bool waits_for_ever(const plan_node& node) {
  if (node.inputs.empty() || node.inputs[0]->facts.finite) return false;
  const bool closes_at_end =
      !node.facts.timed && (node.as<group_spec>() != nullptr || node.as<top_n_spec>() != nullptr);
  return closes_at_end || node.as<sort_op>() != nullptr || node.as<table_op>() != nullptr;
}

void warn_of_silence(const binder& script, const node_ptr& rows, const location& where) {
  const plan_node* step = find_step(rows, waits_for_ever);
  if (step == nullptr) return;
  script.warn({fmt::format("{} gives no row until its input ends, which a live one may never do",
                           step->as<group_spec>() != nullptr ? "GROUP BY with no window"
                           : step->as<table_op>() != nullptr ? "a join with no time"
                                                             : "sorting or ranking"),
               where, "to see the result as it grows, add EMIT CHANGES, or use --emit changes"});
}

bool is_untimed_input(const plan_node& node) {
  return node.as<scan_op>() != nullptr && !node.facts.timed;
}

bool is_timed_input(const plan_node& node) {
  return node.as<scan_op>() != nullptr && node.facts.timed;
}

void require_clock(const node_ptr& rows, std::string_view what, const location& where) {
  if (find_step(rows, is_timed_input) != nullptr) return;
  if (const plan_node* input = find_step(rows, is_untimed_input))
    require_event_time(*input, what, where);
}

/// Streams are merged by time, so one with none holds the others up until it ends.
void warn_of_untimed_feed(const binder& script, const node_ptr& rows, const location& where) {
  const plan_node* untimed = find_step(
      rows, [](const plan_node& node) { return is_untimed_input(node) && !node.facts.finite; });
  if (untimed == nullptr) return;
  const std::string& name = untimed->as<scan_op>()->stream;
  const auto is_another_feed = [&](const plan_node& node) {
    return node.as<scan_op>() != nullptr && !node.facts.finite &&
           node.as<scan_op>()->stream != name;
  };
  if (find_step(rows, is_another_feed) == nullptr) return;
  script.warn({in_quotes(name) + " has no event time, so its rows cannot take turns with those of "
                                 "another live input, and one will wait for the other's end",
               where, "give each a 'time', or an 'arrival_time'"});
}

duration tick_of(const binder& script, const sql::expression& written) {
  const scope no_names;
  const duration tick = length_of(script.expressions(no_names, "EVERY").bind(written), nullptr,
                                  "the length of EVERY", written.where);
  if (tick > duration::zero() && tick < duration::max() / 2) return tick;
  throw user_error("the length of EVERY must be positive, and under 146 years", written.where);
}

node_ptr as_insertions(const node_ptr& rows, const location& where) {
  std::vector<expression> columns = all_columns(*rows);
  std::vector<std::string> names = column_names(rows->columns);
  columns.insert(columns.begin(), make_constant(std::string("+I")));
  names.insert(names.begin(), op_field().name);
  return make_projection({rows, std::move(columns)}, names, where);
}

}  // namespace

node_ptr bind_emit(const binder& script, const node_ptr& rows, const emit_request& request) {
  emit_op op{.rules = {.state_ttl = script.state_ttl(), .where = request.where},
             .opens_windows = request.mode == emit_mode::changes};
  if (request.every) {
    op.rules.every = tick_of(script, *request.every);
    require_clock(rows, "EVERY", request.every->where);
  }
  const update_kind kind =
      request.mode == emit_mode::final_rows ? update_kind::none : update_analysis(op).of(rows);
  const bool is_barred = request.mode == emit_mode::insertions && kind == update_kind::retracts;
  if (kind == update_kind::none || is_barred) {
    if (request.mode == emit_mode::final_rows) refuse_unbounded_joins(rows);
    warn_of_silence(script, rows, request.where);
    return request.mode == emit_mode::changes ? as_insertions(rows, request.where) : rows;
  }
  if (op.rules.state_ttl) require_clock(rows, "state_ttl", request.where);
  warn_of_untimed_feed(script, rows, request.where);
  op.rules.shows_op = request.mode == emit_mode::changes || kind == update_kind::retracts;
  schema columns = without_times(rows->columns);
  if (op.rules.shows_op) columns.insert(columns.begin(), op_field());
  // A LIMIT no longer ends the query, since other rows may take the place of those that it has.
  const auto is_endless = [](const plan_node& node) { return !node.facts.finite; };
  return make_node({std::move(op),
                    {rows},
                    time_use::unneeded,
                    {.timed = false, .finite = find_step(rows, is_endless) == nullptr},
                    std::move(columns)});
}

}  // namespace cep
