#include <algorithm>
#include <utility>

#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {
namespace {

node_ptr merge_picks_into(const node_ptr& node) {
  const auto picks = [](const node_ptr& branch) { return only_picks(*branch); };
  if (node->as<union_op>() == nullptr || std::ranges::none_of(node->inputs, picks)) return node;
  plan_node step = *node;
  union_op merged;
  for (node_ptr& input : step.inputs) {
    const node_ptr branch = input;
    if (picks(branch)) input = branch->inputs[0];
    merged.branches.push_back(
        {input->columns, picks(branch) ? branch->as<project_op>()->columns : all_columns(*branch),
         branch->columns});
  }
  step.op = std::move(merged);
  return make_node(std::move(step));
}

}  // namespace

void merge_union_picks(logical_plan& plan) { replace_nodes(plan, merge_picks_into); }

}  // namespace cep
