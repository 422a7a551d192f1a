#include "libcep/plan/rewrite/limit_ranks.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {
namespace {

/// The highest value of the column that the condition lets through, if it is that plain.
std::optional<std::int64_t> upper_bound(const expression& condition, std::size_t column) {
  if (condition.kind() != expression_kind::call || condition.arguments().size() != 2) return {};
  const bool on_left = condition.arguments()[0].as_column() == column;
  if (!on_left && condition.arguments()[1].as_column() != column) return {};
  const auto* bound =
      std::get_if<std::int64_t>(condition.arguments()[on_left ? 1 : 0].as_constant());
  if (bound == nullptr) return {};
  if (condition.is_call("=") || condition.is_call(on_left ? "<=" : ">=")) return *bound;
  if (condition.is_call(on_left ? "<" : ">")) return std::max<std::int64_t>(*bound, 1) - 1;
  return {};
}

node_ptr limit_ranks_below(const node_ptr& node) {
  const auto* filter = node->as<project_op>();
  if (filter == nullptr || node->inputs[0]->as<top_n_spec>() == nullptr) return node;
  plan_node ranking = *node->inputs[0];
  std::optional<std::uint64_t>& max_rank = std::get<top_n_spec>(ranking.op).max_rank;
  for (const expression& part : conjuncts(filter->written_filter)) {
    const auto bound = upper_bound(part, ranking.columns.size() - 1);
    if (!bound) continue;
    const auto highest = static_cast<std::uint64_t>(std::max<std::int64_t>(*bound, 1));
    max_rank = std::min(highest, max_rank.value_or(highest));
  }
  if (!max_rank) return node;
  return with_inputs(node, {make_node(std::move(ranking))});
}

}  // namespace

expression without_kept_bounds(const expression& filter, const plan_node& filtered) {
  const auto* ranks = filtered.as<top_n_spec>();
  if (ranks == nullptr || !ranks->max_rank) return filter;
  std::vector<expression> parts = conjuncts(filter);
  std::erase_if(parts, [&, most = ranks->max_rank.value()](const expression& part) {
    const std::int64_t bound = upper_bound(part, filtered.columns.size() - 1).value_or(0);
    return std::cmp_greater_equal(bound, most) && (!part.is_call("=") || bound == 1);
  });
  return make_and(std::move(parts));
}

void limit_ranks(logical_plan& plan) { replace_nodes(plan, limit_ranks_below); }

}  // namespace cep
