#include "libcep/operators/changes/change_program.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/changes/changes_stage.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// The plan of the plain operator that does the same, where there is one.
std::optional<stage_plan> plain_plan_of(const change_program& program, const change_step& step) {
  const change_step& input = program.steps[step.inputs.empty() ? 0 : step.inputs[0]];
  if (const auto* spec = std::get_if<project_spec>(&step.op)) return plan_project(*spec);
  if (const auto* spec = std::get_if<unnest_spec>(&step.op))
    return plan_unnest(input.columns, *spec);
  if (const auto* group = std::get_if<group_step>(&step.op))
    return plan_group_by(group->groups, input.ids);
  if (const auto* rank = std::get_if<rank_step>(&step.op))
    return plan_top_n(rank->ranks, input.ids);
  if (const auto* join = std::get_if<join_step>(&step.op))
    return plan_join(join->join, {input.ids, program.steps[step.inputs[1]].ids});
  if (const auto* spec = std::get_if<over_spec>(&step.op)) return plan_over(*spec, input.ids);
  if (const auto* spec = std::get_if<lead_spec>(&step.op))
    return plan_lead(input.columns, *spec, input.ids);
  if (const auto* spec = std::get_if<following_spec>(&step.op))
    return plan_following(input.columns, *spec, input.ids);
  return std::nullopt;
}

bool holds_state(const change_step& step, const step_use& use) {
  if (const auto* rank = std::get_if<rank_step>(&step.op)) return holds_rows(*rank, use.columns);
  return std::holds_alternative<group_step>(step.op) ||
         std::holds_alternative<join_step>(step.op) || std::holds_alternative<over_spec>(step.op) ||
         std::holds_alternative<lead_spec>(step.op) ||
         std::holds_alternative<following_spec>(step.op);
}

bool reads_order(const change_step& step, const step_use& use) {
  if (const auto* group = std::get_if<group_step>(&step.op)) {
    return std::ranges::any_of(group->groups.aggregates, [](const aggregate_call& call) {
      return !call.function.removes_any_row;
    });
  }
  return use.order || (holds_state(step, use) && !std::holds_alternative<join_step>(step.op));
}

std::vector<step_use> find_uses(const change_program& program) {
  std::vector<step_use> uses;
  for (const change_step& step : program.steps) uses.push_back({column_mask(step.columns.size())});
  // Whether a row has changed depends on all of its columns, whichever are read.
  uses.back().columns.flip();
  for (std::size_t i = uses.size(); i-- > 0;) {
    const change_step& step = program.steps[i];
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      step_use& use = uses[step.inputs[input]];
      const column_mask read = columns_read(program, i, input, uses[i].columns);
      for (std::size_t place = 0; place < read.size(); ++place)
        use.columns[place] = use.columns[place] || read[place];
      use.order = use.order || reads_order(step, uses[i]);
    }
  }
  return uses;
}

/// What a step's state depends on, if its input only inserts.
std::uint64_t state_of(const change_program& program, const change_step& step) {
  const std::uint64_t plain = plain_plan_of(program, step).value().identity.state;
  if (const auto* group = std::get_if<group_step>(&step.op)) return stable_hash(plain, group->gap);
  if (const auto* rank = std::get_if<rank_step>(&step.op)) return stable_hash(plain, rank->offset);
  const auto* join = std::get_if<join_step>(&step.op);
  if (join == nullptr || !join->join.condition) return plain;
  column_ids both = program.steps[step.inputs[0]].ids;
  for (const std::uint64_t id : program.steps[step.inputs[1]].ids) both.push_back(stable_hash(id));
  return stable_hash(plain, hash_over(*join->join.condition, both));
}

bool forgets(const change_program& program, const change_step& step) {
  if (const auto* join = std::get_if<join_step>(&step.op)) {
    const auto* interval = std::get_if<time_interval>(&join->join.timing);
    return interval != nullptr ? interval->is_bounded() : join->has_fixed_table;
  }
  const auto* group = std::get_if<group_step>(&step.op);
  const auto* rank = std::get_if<rank_step>(&step.op);
  return program.rules.state_ttl || (group != nullptr && (group->groups.closing || group->gap)) ||
         (rank != nullptr && rank->ranks.closing);
}

std::vector<step_identity> identify_steps(const change_program& program,
                                          const std::vector<step_use>& uses) {
  std::vector<step_identity> all;
  std::map<std::uint64_t, std::size_t> tag_counts;
  for (const change_step& step : program.steps) {
    const step_use& use = uses[all.size()];
    const bool has_state = holds_state(step, use);
    const std::uint64_t state = has_state ? state_of(program, step) : 0;
    step_identity own{stable_hash(step.logic, state, step.ids, use.columns, use.order,
                                  program.rules.state_ttl.has_value())};
    own.is_whole = has_state ? step.retracts && !forgets(program, step) : !step.inputs.empty();
    for (const std::size_t input : step.inputs) {
      own.logic = stable_hash(own.logic, all[input].logic);
      own.is_whole = own.is_whole && (has_state || all[input].is_whole);
    }
    for (std::size_t i = 0; has_state && i < step.inputs.size(); ++i) {
      own.tags.push_back(
          stable_hash(program.steps[step.inputs[i]].retracts ? own.logic : state, i));
      ++tag_counts[own.tags.back()];
    }
    all.push_back(std::move(own));
  }
  // Steps that are alike keep their state only for as long as nothing below them changes.
  distinct_ids distinct;
  for (step_identity& each : all) {
    for (std::uint64_t& tag : each.tags)
      tag = distinct.claim(tag_counts[tag] > 1 ? stable_hash(tag, each.logic) : tag);
  }
  return all;
}

/// A reload keeps the stage if it keeps all that the steps have made of rows that only insert.
stage_identity identify_stage(const planned_changes& planned, std::size_t inputs) {
  stage_identity identity{inputs > 1 ? stage_role::join : stage_role::stateful};
  std::vector<std::uint64_t> tags;
  for (std::size_t i = 0; i < planned.identities.size(); ++i) {
    const change_step& step = planned.program.steps[i];
    for (std::size_t input = 0; input < planned.identities[i].tags.size(); ++input) {
      if (planned.program.steps[step.inputs[input]].retracts) continue;
      tags.push_back(planned.identities[i].tags[input]);
      if (std::holds_alternative<group_step>(step.op)) {
        const auto parts = plain_plan_of(planned.program, step).value().identity.parts;
        identity.parts.insert(identity.parts.end(), parts.begin(), parts.end());
      }
    }
  }
  std::ranges::sort(tags);
  identity.state = stable_hash("changes", tags);
  return identity;
}

/// The input's columns by which rows can be shared among instances, if any.
std::vector<std::size_t> routing_keys_of(const planned_changes& planned) {
  const std::vector<change_step>& steps = planned.program.steps;
  const auto has_state = [](const step_identity& each) { return !each.tags.empty(); };
  if (planned.program.rules.every || std::ranges::count_if(planned.identities, has_state) != 1)
    return {};
  const std::size_t keyed =
      steps.size() > 2 && std::holds_alternative<grid_step>(steps[1].op) ? 2 : 1;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].inputs != std::vector{i - 1}) return {};
  }
  if (!has_state(planned.identities[keyed])) return {};
  if (const auto* rank = std::get_if<rank_step>(&steps[keyed].op); rank != nullptr && keyed == 1)
    return rank->ranks.partition;
  const auto* group = std::get_if<group_step>(&steps[keyed].op);
  if (group == nullptr) return {};
  std::vector<std::size_t> keys = group->groups.keys;
  keys.resize(group->routing_keys);
  const auto is_given = [&](std::size_t key) { return key < steps[0].columns.size(); };
  return std::ranges::all_of(keys, is_given) ? keys : std::vector<std::size_t>();
}

/// Nanoseconds for each input row, as measured on the Nexmark queries.
double cost_of(const change_program& program) {
  double cost = 40;
  for (const change_step& step : program.steps) {
    const auto columns = static_cast<double>(step.columns.size());
    if (std::holds_alternative<group_step>(step.op)) {
      cost += 100 + 35 * columns;
    } else if (std::holds_alternative<rank_step>(step.op) ||
               std::holds_alternative<join_step>(step.op)) {
      cost += 250 + 20 * columns;
    } else {
      cost += 10;
    }
  }
  return cost;
}

std::string describe(const change_program& program) {
  std::vector<std::string> parts;
  for (const change_step& step : program.steps) {
    std::string text = plain_plan_of(program, step).value_or(stage_plan()).description;
    // Nothing here waits.
    for (const std::string& wait :
         {closing_rule({}).describe({}), std::string(" when time passes")}) {
      if (const std::size_t at = text.find(wait); at != std::string::npos)
        text.erase(at, text.find(':', at) - at);
    }
    if (std::holds_alternative<grid_step>(step.op)) text = "windows";
    if (std::holds_alternative<union_step>(step.op)) text = "union all";
    if (!text.empty())
      parts.push_back(text.ends_with(',') ? text.substr(0, text.size() - 1) : text);
  }
  const change_rules& rules = program.rules;
  return "changes " + (rules.every ? "every " + to_string(*rules.every) : "of each row") +
         (rules.state_ttl ? ", keys kept for " + to_string(*rules.state_ttl) : "") + ": " +
         absl::StrJoin(parts, "; ");
}

}  // namespace

column_mask columns_read(const change_program& program, std::size_t index, std::size_t input,
                         const column_mask& used) {
  const change_step& step = program.steps[index];
  column_mask read = used;
  if (const auto plain = plain_plan_of(program, step)) {
    const auto* join = std::get_if<join_step>(&step.op);
    const bool is_crossed = join != nullptr && first_input(join->join) == right_side;
    read = plain->reads(is_crossed ? 1 - input : input, {used});
  }
  read.resize(program.steps[step.inputs[input]].columns.size());
  if (const auto* retime = std::get_if<retime_step>(&step.op)) read[retime->column] = true;
  return read;
}

stage_plan plan_changes(change_program program) {
  const auto planned = std::make_shared<planned_changes>(planned_changes{std::move(program)});
  planned->uses = find_uses(planned->program);
  planned->identities = identify_steps(planned->program, planned->uses);

  const std::vector<change_step>& steps = planned->program.steps;
  std::vector<column_mask> reads;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto* input = std::get_if<input_step>(&steps[i].op);
    if (input == nullptr) continue;
    reads.resize(std::max(reads.size(), input->input + 1));
    reads[input->input] = planned->uses[i].columns;
  }
  schema output = without_times(steps.back().columns);
  if (planned->program.rules.shows_op) output.insert(output.begin(), op_field());

  // It is keyed even with no keys, for the sake of ties that tell all its input rows apart.
  stage_plan plan{
      .outputs = {{"rows", std::move(output), tie_source::inherited},
                  rejected_output(tie_source::inherited)},
      .make =
          [planned](const stage_context& context) { return make_changes_stage(planned, context); },
      .spread = distribution::keyed,
      .keys = std::vector(reads.size(), routing_keys_of(*planned)),
      .reads = [reads](std::size_t input,
                       const std::vector<column_mask>& /*wanted*/) { return reads[input]; },
      .description = describe(planned->program),
      .cost = cost_of(planned->program),
      .identity = identify_stage(*planned, reads.size())};
  plan.definition = "changes";
  return plan;
}

}  // namespace cep
