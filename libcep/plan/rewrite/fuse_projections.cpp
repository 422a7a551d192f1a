#include "libcep/plan/rewrite/fuse_projections.hpp"

#include <algorithm>
#include <utility>

namespace cep {
namespace {

// These keep a chain of views from making one huge expression, or from taking quadratic time.
constexpr std::size_t most_fused_steps = 32;
constexpr std::size_t most_fused_depth = 100;
constexpr std::size_t most_repeated_parts = 32;

struct tree_size {
  std::size_t parts = 1;
  std::size_t depth = 1;
};

tree_size measure(const expression& tree) {
  tree_size size;
  for (const expression& argument : tree.arguments()) {
    const tree_size inner = measure(argument);
    size = {size.parts + inner.parts, std::max(size.depth, inner.depth + 1)};
  }
  return size;
}

void count_uses(const expression& tree, std::vector<std::size_t>& uses) {
  if (const auto index = tree.as_column()) ++uses[*index];
  for (const expression& argument : tree.arguments()) count_uses(argument, uses);
}

bool is_worth_fusing(const projection& outer, const project_op& inner) {
  if (outer.steps + inner.steps > most_fused_steps) return false;
  std::vector<std::size_t> uses(inner.columns.size());
  count_uses(outer.filter, uses);
  for (const expression& each : outer.columns) count_uses(each, uses);
  std::size_t repeated_parts = 0;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] == 0) continue;
    const tree_size size = measure(inner.columns[i]);
    if (size.depth > most_fused_depth) return false;
    repeated_parts += (uses[i] - 1) * (size.parts - 1);
  }
  return repeated_parts <= most_repeated_parts;
}

}  // namespace

projection fuse(projection outer) {
  const auto* inner = outer.input->as<project_op>();
  if (inner == nullptr || !is_worth_fusing(outer, *inner)) return outer;
  for (expression& each : outer.columns) each = substitute_columns(each, inner->columns);
  // AND tries its conditions in order, so the inner filter still guards the outer one.
  return {outer.input->inputs[0], std::move(outer.columns),
          make_and({inner->filter, substitute_columns(outer.filter, inner->columns)}),
          outer.steps + inner->steps, inner->written_filter};
}

}  // namespace cep
