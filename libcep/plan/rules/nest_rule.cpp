#include "libcep/plan/rules/nest_rule.hpp"

#include <algorithm>
#include <utility>

#include "libcep/plan/logical/operator_stage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep::rule_sets {
namespace {

bool has_range_frame(const over_function& function) {
  const auto* aggregate = std::get_if<over_aggregate>(&function);
  return aggregate != nullptr && std::holds_alternative<range_frame>(aggregate->frame);
}

/// Nothing for a step that is not punctual, or does not say which row a result comes from.
std::optional<step_timing> timing_of(const plan_node& node) {
  if (const auto* op = node.as<window_op>()) {
    const window_spec& window = op->window;
    const bool closes_by_time = op->aggregates && !window.own_time &&
                                window.fill == gap_filling::none &&
                                !std::holds_alternative<row_window>(window.shape);
    return closes_by_time ? std::optional(step_timing::before_rows) : std::nullopt;
  }
  if (const auto* op = node.as<over_spec>()) {
    return std::ranges::any_of(op->functions, has_range_frame) ? step_timing::after_rows
                                                               : step_timing::with_row;
  }
  if (node.as<match_op>() != nullptr) return step_timing::by_pattern;
  const bool is_immediate = node.as<project_op>() != nullptr || node.as<rowtime_op>() != nullptr ||
                            node.as<limit_op>() != nullptr || node.as<throttle_spec>() != nullptr ||
                            node.as<distinct_op>() != nullptr;
  return is_immediate ? std::optional(step_timing::with_row) : std::nullopt;
}

struct chain_link {
  node_ptr node;
  step_timing timing;
};

/// The steps after the scan, first to last.
std::optional<std::vector<chain_link>> chain_to(const node_ptr& result) {
  std::vector<chain_link> chain;
  bool needs_own_stamps = false;
  for (node_ptr node = result; node->as<scan_op>() == nullptr; node = node->inputs[0]) {
    const std::optional<step_timing> timing = timing_of(*node);
    if (!timing) return std::nullopt;
    // Any such step may give several rows one stamp.
    if (needs_own_stamps && *timing != step_timing::with_row) return std::nullopt;
    needs_own_stamps |= *timing == step_timing::after_rows || *timing == step_timing::by_pattern;
    chain.push_back({node, *timing});
  }
  std::ranges::reverse(chain);
  return chain;
}

/// What choose_reading_orders would find: the first step that has a wish decides.
time_use time_use_of(const std::vector<chain_link>& chain) {
  for (const chain_link& each : chain) {
    if (each.node->time != time_use::as_its_reader) return each.node->time;
    if (!each.node->facts.timed) return time_use::unneeded;
  }
  return time_use::as_its_reader;
}

/// Nothing if any column is computed.
std::optional<std::vector<std::size_t>> picks_of(const project_op& op, const schema& output) {
  std::vector<std::size_t> picks;
  picks.reserve(op.columns.size());
  for (const expression& each : op.columns) {
    const auto place = each.as_column();
    if (!place || each.type() != output[picks.size()].type) return std::nullopt;
    picks.push_back(*place);
  }
  return picks;
}

rule_step plan_step(const chain_link& link, provenance& origins,
                    const function_catalog* functions) {
  const plan_node& node = *link.node;
  if (const auto* op = node.as<project_op>()) {
    filter_tests tests = tests_of(op->filter, functions);
    return {.plan = stage_for(node).plan,
            .logic = node.logic,
            .clauses = std::move(tests.clauses),
            .line = op->where.line,
            .picks = tests.are_exact ? picks_of(*op, node.columns) : std::nullopt};
  }
  const column_ids ids = origins.ids_of(node.inputs[0]);
  rule_step step{stage_for(node, {ids}).plan, link.timing};
  step.state = step.plan.identity.state;
  step.logic = stable_hash(node.logic, step.state, ids);
  if (const auto* op = node.as<match_op>()) step.line = op->pattern.where.line;
  return step;
}

/// Steps of one definition go by their order, and if their number changes, none keeps its state.
void tell_states_apart(std::vector<rule_step>& steps) {
  const auto definition_of = [](const rule_step& step) { return step.plan.identity.state; };
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const std::uint64_t own = definition_of(*step);
    if (own == 0) continue;
    step->state = stable_hash(own, std::ranges::count(steps.begin(), step, own, definition_of),
                              std::ranges::count(steps, own, definition_of));
  }
}

}  // namespace

void nest_rule(const node_ptr& result, provenance& origins, const function_catalog* functions,
               planned_rule& planned) {
  const auto chain = chain_to(result);
  planned.input = result;
  if (!chain || chain->empty()) return;
  planned.input = chain->front().node->inputs[0];
  if (planned.input->facts.has_arrival_order) planned.time = time_use_of(*chain);
  planned.steps.reserve(chain->size());
  for (const chain_link& link : *chain)
    planned.steps.push_back(plan_step(link, origins, functions));
  tell_states_apart(planned.steps);
}

}  // namespace cep::rule_sets
