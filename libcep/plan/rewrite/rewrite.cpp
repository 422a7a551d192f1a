#include "libcep/plan/rewrite/rewrite.hpp"

#include <map>
#include <utility>

namespace cep {
namespace {

node_ptr replace_below(const node_ptr& node,
                       const std::function<node_ptr(const node_ptr&)>& replace,
                       std::map<node_ptr, node_ptr>& done) {
  if (const auto known = done.find(node); known != done.end()) return known->second;
  std::vector<node_ptr> inputs;
  inputs.reserve(node->inputs.size());
  for (const node_ptr& input : node->inputs) inputs.push_back(replace_below(input, replace, done));
  return done.emplace(node, replace(with_inputs(node, std::move(inputs)))).first->second;
}

}  // namespace

void rewrite(logical_plan& plan) {
  refuse_unfilled_windows(plan);
  limit_ranks(plan);
  merge_union_picks(plan);
  choose_reading_orders(plan);
  gather_changes(plan);
  aggregate_on_instances(plan);
}

void replace_nodes(logical_plan& plan, const std::function<node_ptr(const node_ptr&)>& replace) {
  std::map<node_ptr, node_ptr> done;
  for (plan_part& part : plan.parts) {
    for (plan_result& each : part.results) {
      each.node = replace_below(each.node, replace, done);
      if (each.by_time) each.by_time = replace_below(each.by_time, replace, done);
    }
  }
}

node_ptr with_inputs(const node_ptr& node, std::vector<node_ptr> inputs) {
  if (inputs == node->inputs) return node;
  plan_node step = *node;
  step.inputs = std::move(inputs);
  return make_node(std::move(step));
}

}  // namespace cep
