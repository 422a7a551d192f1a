#include "libcep/migration/rule_moves.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cep {
namespace {

using stages_of_set = std::map<stage_id, rule_names>;

std::map<std::string_view, stages_of_set> sets_in(const traced_graph& graph) {
  std::map<std::string_view, stages_of_set> sets;
  for (const stage_id id : graph.running()) {
    if (rule_names rules = rules_of(graph.at(id)); !rules.empty())
      sets[graph.at(id).owner][id] = std::move(rules);
  }
  return sets;
}

std::vector<rule_origin> origins_of(const rule_names& rules, const stage_change& own,
                                    const stages_of_set& old) {
  std::vector<rule_origin> origins;
  rule_names stayed;
  if (own.keeps_state())
    std::ranges::set_intersection(rules, old.at(*own.before), std::back_inserter(stayed));
  rule_names others;
  std::ranges::set_difference(rules, stayed, std::back_inserter(others));
  if (!stayed.empty()) origins.push_back({*own.before, std::move(stayed)});

  std::map<stage_id, rule_names> moved;
  for (const std::string_view rule : others) {
    const auto ran_it = [&](const auto& each) {
      return std::ranges::binary_search(each.second, rule);
    };
    if (std::ranges::count_if(old, ran_it) == 1)
      moved[std::ranges::find_if(old, ran_it)->first].push_back(rule);
  }
  for (auto& [id, names] : moved) origins.push_back({id, std::move(names), true});
  return origins;
}

}  // namespace

rule_names rules_of(const stage_spec& spec) {
  rule_names names;
  for (const state_part& part : spec.identity.parts) {
    if (part.is == state_part::kind::rule) names.emplace_back(part.label);
  }
  return names;
}

rule_origins trace_rules(const graph_change& change) {
  rule_origins all;
  auto old_sets = sets_in(change.before());
  for (const auto& [owner, stages] : sets_in(change.after())) {
    const auto old = old_sets.find(owner);
    if (old == old_sets.end()) continue;
    for (const auto& [id, rules] : stages)
      all.after[id] = origins_of(rules, change.of_new(id), old->second);
    all.before.merge(old->second);
  }
  return all;
}

}  // namespace cep
