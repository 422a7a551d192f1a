#include "libcep/migration/rule_changes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

struct listed_rule {
  stage_id stage{};
  std::uint64_t logic = 0;
  /// For each step that has state, by rule_step::state: the logic up to it.
  std::map<std::uint64_t, std::uint64_t> steps;
};

using rules_by_name = std::map<std::string_view, listed_rule>;
/// Stages of the old graph and of the new; see rule_move::is_followed.
using followed_moves = std::set<std::pair<stage_id, stage_id>>;

void list_rules(const stage_spec& spec, stage_id id, rules_by_name& rules) {
  std::uint64_t state = 0;
  for (const state_part& part : spec.identity.parts) {
    if (part.is == state_part::kind::rule) rules[part.label] = {id, part.id};
    if (part.is == state_part::kind::rule_state) state = part.id;
    if (part.is == state_part::kind::rule_state_logic) rules[part.label].steps[state] = part.id;
  }
}

std::map<std::string_view, rules_by_name> rules_by_owner(const traced_graph& graph) {
  std::map<std::string_view, rules_by_name> sets;
  for (const stage_id id : graph.running()) list_rules(graph.at(id), id, sets[graph.at(id).owner]);
  return sets;
}

std::string some_of(const rule_names& names) {
  constexpr std::size_t most_named = 5;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most_named); ++i) {
    text += (i == 0 ? "" : ", ") + in_quotes(names[i]);
  }
  if (names.size() > most_named) text += fmt::format(" and {} more", names.size() - most_named);
  return text;
}

void warn_of_set(const graph_change& change, std::string_view owner, const rules_by_name& old,
                 const rules_by_name& next, const followed_moves& followed,
                 std::vector<std::string>& lines) {
  rule_names moved;
  rule_names unfollowed;
  rule_names reset;
  rule_names mixed;
  for (const auto& [name, was] : old) {
    const auto found = next.find(name);
    if (found == next.end()) continue;
    const listed_rule& is = found->second;
    const auto is_lost = [&](const auto& step) { return !is.steps.contains(step.first); };
    const auto is_mixed = [&](const auto& step) {
      return !is_lost(step) && is.steps.at(step.first) != step.second;
    };
    if (!have_same_definition(change.before().at(was.stage), change.after().at(is.stage))) {
      if (!was.steps.empty()) moved.push_back(name);
      if (!followed.contains({was.stage, is.stage})) unfollowed.push_back(name);
    } else if (change.of_new(is.stage).keeps_state()) {
      if (std::ranges::any_of(was.steps, is_lost)) reset.push_back(name);
      if (std::ranges::any_of(was.steps, is_mixed)) mixed.push_back(name);
    }
  }
  const auto warn = [&](const rule_names& names, std::string_view outcome) {
    if (names.empty()) return;
    lines.push_back(fmt::format("in {}, {}: {}", in_quotes(owner), some_of(names), outcome));
  };
  warn(moved, "the rule reads its input in another way, so what it held is not written");
  warn(unfollowed,
       "the rule now gets its rows from other stages, so it may miss, or see again, those that "
       "wait for the watermark");
  warn(reset, "a step has another definition, so what it held is not written");
  warn(
      mixed,
      "the rule keeps what it has made of earlier rows, and an aggregate that is new to it is NULL "
      "in the windows that are open");
}

}  // namespace

std::string describe_rule_changes(const stage_spec* old, const stage_spec* next) {
  if (old != nullptr && next != nullptr && old->identity.logic == next->identity.logic) return {};
  rules_by_name before;
  rules_by_name after;
  if (old != nullptr) list_rules(*old, {}, before);
  if (next != nullptr) list_rules(*next, {}, after);
  std::map<std::string_view, rule_names> by_change;
  for (const auto& [name, is] : after) {
    const auto was = before.find(name);
    if (was == before.end()) by_change["added"].push_back(name);
    if (was != before.end() && was->second.logic != is.logic) by_change["edited"].push_back(name);
  }
  for (const auto& each : before) {
    if (!after.contains(each.first)) by_change["removed"].push_back(each.first);
  }
  std::string text;
  for (const auto& [verb, names] : by_change) {
    text += fmt::format("{}{} {}", text.empty() ? "" : "; ", verb, some_of(names));
  }
  return text;
}

bool only_counts_matches(const stage_spec& spec) {
  const auto is_logic = [](const state_part& part) { return part.is == state_part::kind::rule; };
  return !spec.identity.parts.empty() && std::ranges::all_of(spec.identity.parts, is_logic);
}

std::vector<std::string> rule_warnings(const graph_change& change,
                                       const std::vector<rule_move>& moves) {
  followed_moves followed;
  for (const rule_move& each : moves) {
    if (each.is_followed) followed.emplace(each.before, each.after);
  }
  std::vector<std::string> lines;
  auto next = rules_by_owner(change.after());
  for (const auto& [owner, old] : rules_by_owner(change.before())) {
    warn_of_set(change, owner, old, next[owner], followed, lines);
  }
  return lines;
}

}  // namespace cep
