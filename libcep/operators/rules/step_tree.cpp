#include "libcep/operators/rules/step_tree.hpp"

#include <algorithm>
#include <utility>

#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep::rule_sets {

step_tree::step_tree(std::shared_ptr<const rule_group> group, bool gives_rejected)
    : group_(std::move(group)), steps_(1), reads_(group_->input.size()) {
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> by_parent_and_key;
  for (const group_member& member : group_->members) {
    std::vector<std::vector<column_mask>> wanted = trace_columns(member, gives_rejected);
    std::uint32_t parent = 0;
    for (std::uint32_t depth = 0; depth < wanted.size(); ++depth) {
      const rule_step& step = member.planned->steps[depth];
      const std::uint64_t key = stable_hash(step.logic, wanted[depth]);
      const auto next = static_cast<std::uint32_t>(steps_.size());
      const auto [known, is_new] = by_parent_and_key.try_emplace(std::pair(parent, key), next);
      if (is_new) {
        const auto place = static_cast<std::uint32_t>(steps_[parent].children.size());
        steps_[parent].children.push_back(next);
        steps_.push_back({&step, std::move(wanted[depth]), key, depth, place});
      }
      parent = known->second;
      paths_.push_back(parent);
    }
    path_starts_.push_back(paths_.size());
  }
  for (tree_step& each : steps_) index_children(each);
}

column_mask step_tree::reads_eagerly() const {
  const predicate_index* index = steps_.front().index.get();
  const bool any_has_no_step = std::ranges::adjacent_find(path_starts_) != path_starts_.end();
  const bool needs_every_row = index == nullptr || !index->unindexed().empty() || any_has_no_step;
  column_mask eager(group_->input.size(), needs_every_row);
  if (index != nullptr) index->mark_tested(eager);
  return eager;
}

/// Gives what is wanted of each step, as a wiring would, and notes what the first reads.
std::vector<std::vector<column_mask>> step_tree::trace_columns(const group_member& member,
                                                               bool gives_rejected) {
  const std::vector<rule_step>& steps = member.planned->steps;
  std::vector<std::vector<column_mask>> wanted(steps.size());
  column_mask read(member.places.size(), true);
  for (std::size_t i = steps.size(); i-- > 0;) {
    const stage_plan& plan = steps[i].plan;
    const schema& input = i == 0 ? group_->input : steps[i - 1].plan.outputs[0].columns;
    read.resize(std::max<std::size_t>(read.size(), 1));
    wanted[i].push_back(std::move(read));
    if (plan.outputs.size() > 1) {
      wanted[i].emplace_back(gives_rejected ? plan.outputs[1].columns.size() : 0, true);
    }
    read = plan.reads ? plan.reads(0, wanted[i]) : column_mask(input.size(), true);
    read.resize(input.size());
    if (plan.spread == distribution::keyed) mark(plan.keys[0], read);
  }
  for (std::size_t i = 0; i < read.size(); ++i) reads_[i] = reads_[i] || read[i];
  return wanted;
}

void step_tree::index_children(tree_step& parent) {
  constexpr std::size_t fewest_indexed = 3;
  if (parent.children.size() < fewest_indexed) return;
  std::vector<const std::vector<test_clause>*> filters;
  filters.reserve(parent.children.size());
  for (const std::uint32_t child : parent.children) filters.push_back(&steps_[child].step->clauses);
  parent.index = std::make_unique<const predicate_index>(filters);
  for (const std::uint32_t child : parent.children) {
    tree_step& own = steps_[child];
    const auto& all = own.step->picks;
    if (!all || !parent.index->is_strict_with(own.place)) continue;
    column_picks wanted(all->size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (own.wanted[0][i]) wanted[i] = (*all)[i];
    }
    own.picks = &*picks_.insert(std::move(wanted)).first;
  }
}

}  // namespace cep::rule_sets
