#include "libcep/plan/logical/updating.hpp"

#include <algorithm>
#include <set>

namespace cep {
namespace {

bool has_grid(const window_spec& window) {
  return !std::holds_alternative<session_window>(window.shape) &&
         !std::holds_alternative<row_window>(window.shape);
}

}  // namespace

bool is_row_by_row(const plan_node& node) {
  if (const auto* windows = node.as<window_op>())
    return !windows->aggregates && has_grid(windows->window);
  return node.as<project_op>() != nullptr || node.as<view_op>() != nullptr ||
         node.as<rowtime_op>() != nullptr || node.as<unnest_spec>() != nullptr;
}

update_kind update_analysis::of(const node_ptr& node) {
  if (const auto found = known_.find(node); found != known_.end()) return found->second;
  const update_kind kind = decide(*node);
  return known_[node] = kind;
}

update_kind update_analysis::decide(const plan_node& node) {
  // The rows of another statement are what they are.
  if (node.as<emit_op>() != nullptr || node.as<changes_op>() != nullptr) return update_kind::none;
  update_kind given = update_kind::none;
  for (const node_ptr& input : node.inputs) given = std::max(given, of(input));
  const bool takes_changes = given != update_kind::none;
  const auto retracts_if = [](bool holds) {
    return holds ? update_kind::retracts : update_kind::none;
  };

  if (is_row_by_row(node) || node.as<union_op>() != nullptr || node.as<table_op>() != nullptr ||
      node.as<resort_op>() != nullptr) {
    return given;
  }
  if (node.as<sort_op>() != nullptr) return update_kind::retracts;
  if (node.as<group_spec>() != nullptr || node.as<top_n_spec>() != nullptr)
    return retracts_if(takes_changes || opens_windows_ || !node.facts.timed);
  if (node.as<distinct_op>() != nullptr)
    return std::max(given, has_ttl_ ? update_kind::inserts : update_kind::none);
  if (node.as<limit_op>() != nullptr) return retracts_if(takes_changes);
  if (node.as<join_spec>() != nullptr) return of_join(node, given);
  if (node.as<window_op>() != nullptr) return of_window(node, given);
  // What follows rows in time, such as a pattern, takes only those that are final.
  const bool is_over = node.as<over_spec>() != nullptr || node.as<lead_spec>() != nullptr;
  return retracts_if(is_over && takes_changes && !node.facts.timed);
}

update_kind update_analysis::of_join(const plan_node& node, update_kind given) {
  const join_spec& join = *node.as<join_spec>();
  if (std::holds_alternative<latest_before>(join.timing)) return update_kind::none;
  const bool pads = keeps_unmatched(join.kind, left_side) || keeps_unmatched(join.kind, right_side);
  const auto* interval = std::get_if<time_interval>(&join.timing);
  const bool waits = interval != nullptr ? !interval->is_bounded() || (pads && opens_windows_)
                                         : !node.inputs[0]->facts.finite ||
                                               keeps_unmatched(join.kind, first_input(join));
  if (!waits && given == update_kind::none) return given;
  return pads ? update_kind::retracts : std::max(given, update_kind::inserts);
}

update_kind update_analysis::of_window(const plan_node& node, update_kind given) const {
  const window_op& op = *node.as<window_op>();
  if (given != update_kind::none && !node.inputs[0]->facts.timed) {
    throw user_error("windows of rows cannot be taken of a result that changes", op.window.where,
                     "number its rows with ROW_NUMBER() OVER (ORDER BY ...), and group by that");
  }
  const bool is_session = std::holds_alternative<session_window>(op.window.shape);
  const bool can_open = has_grid(op.window) || (is_session && given == update_kind::none);
  const bool opens = opens_windows_ || given != update_kind::none;
  return op.aggregates && can_open && opens ? update_kind::retracts : update_kind::none;
}

const plan_node* find_step(const node_ptr& node,
                           const std::function<bool(const plan_node&)>& test) {
  std::set<const plan_node*> seen;
  for (std::vector unseen{node.get()}; !unseen.empty();) {
    const plan_node* step = unseen.back();
    unseen.pop_back();
    if (test(*step)) return step;
    if (step->as<emit_op>() != nullptr) continue;
    for (const node_ptr& input : step->inputs) {
      if (seen.insert(input.get()).second) unseen.push_back(input.get());
    }
  }
  return nullptr;
}

}  // namespace cep
