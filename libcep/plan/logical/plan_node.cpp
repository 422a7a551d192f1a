#include "libcep/plan/logical/plan_node.hpp"

#include <algorithm>
#include <utility>

#include "libcep/plan/logical/logic_hash.hpp"
#include "libcep/plan/logical/operator_stage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {

plan_node with_columns(plan_node step) {
  step.columns = stage_for(step).plan.outputs.front().columns;
  return step;
}

node_ptr make_node(plan_node step) {
  row_facts& own = step.facts;
  if (!step.inputs.empty()) own.has_arrival_order = false;
  step.depth = 1;
  std::vector<std::uint64_t> below;
  for (const node_ptr& input : step.inputs) {
    // A union will do the picking itself, so that does not count against engine.max_nesting.
    const bool merges = step.as<union_op>() != nullptr && only_picks(*input);
    step.depth = std::max(step.depth, input->depth + (merges ? 0 : 1));
    own.has_arrival_order |= step.time == time_use::as_its_reader && input->facts.has_arrival_order;
    below.push_back(input->hash);
  }
  if (!own.timed) {
    own.closing_lags.clear();
    for (field& each : step.columns) each.time.reset();
  }
  step.logic = hash_logic(step);
  step.hash = stable_hash(step.logic, step.time, below);
  return std::make_shared<const plan_node>(std::move(step));
}

node_ptr make_node(operator_spec op, std::vector<node_ptr> inputs, time_use time, row_facts facts) {
  return make_node(with_columns({std::move(op), std::move(inputs), time, std::move(facts)}));
}

std::vector<expression> all_columns(const plan_node& node) {
  std::vector<expression> references;
  references.reserve(node.columns.size());
  for (std::size_t i = 0; i < node.columns.size(); ++i) {
    references.push_back(make_column(node.columns, i));
  }
  return references;
}

bool only_picks(const plan_node& node) {
  const auto* step = node.as<project_op>();
  const auto is_pick = [](const expression& each) {
    return each.as_column() || each.as_constant() != nullptr;
  };
  return step != nullptr && conjuncts(step->filter).empty() &&
         std::ranges::all_of(step->columns, is_pick);
}

}  // namespace cep
