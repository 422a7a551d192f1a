#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "libcep/plan/logical/provenance.hpp"
#include "libcep/plan/logical/updating.hpp"
#include "libcep/plan/rewrite/limit_ranks.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Makes a change_program of the steps below an emit_op. Nodes that have one hash are one step.
class program_builder {
 public:
  program_builder(const emit_op& op, const node_ptr& result)
      : updates_(op), program_{.rules = op.rules} {
    find_inputs(result);
    take_in_shared_rows();
    step_for(result);
    // Of rows with equal times the first input's come first, and an endless one would never yield.
    std::stable_partition(inputs_.begin(), inputs_.end(),
                          [](const auto& each) { return each.first->facts.finite; });
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      program_.steps[inputs_[i].second].op = input_step{i};
  }

  node_ptr finish(const plan_node& emit) && {
    plan_node step = emit;
    step.inputs.clear();
    for (const auto& each : inputs_) step.inputs.push_back(each.first);
    step.op = changes_op{std::move(program_)};
    return make_node(std::move(step));
  }

 private:
  void find_inputs(const node_ptr& node) {
    if (updates_.of(node) == update_kind::none) return void(given_.emplace(node->hash, node));
    if (!inside_.insert(node->hash).second) return;
    const auto* group = node->as<group_spec>();
    has_total_ = has_total_ || (group != nullptr && group->keys.empty());
    for (const node_ptr& input : node->inputs) find_inputs(input);
  }

  static node_ptr base_of(node_ptr node) {
    while (is_row_by_row(*node) || (node->as<table_op>() != nullptr && !node->facts.finite))
      node = node->inputs[0];
    return node;
  }

  /// What two inputs make of one row has to be worked out together. So does the first row of a
  /// total, even if it is filtered out.
  void take_in_shared_rows() {
    std::map<std::uint64_t, std::size_t> readers;
    for (const auto& each : given_) ++readers[base_of(each.second)->hash];
    for (const auto& each : given_) {
      const node_ptr base = base_of(each.second);
      // A table that never ends is a stream like any other.
      const bool is_table = each.second->as<table_op>() != nullptr;
      if (readers[base->hash] < 2 && !has_total_ && !is_table) continue;
      for (node_ptr node = each.second; node != base; node = node->inputs[0])
        inside_.insert(node->hash);
    }
  }

  std::size_t add(const node_ptr& node, decltype(change_step::op) op,
                  std::vector<std::size_t> inputs) {
    program_.steps.push_back({std::move(op), std::move(inputs), node->columns, ids_.ids_of(node),
                              updates_.of(node) == update_kind::retracts, node->logic});
    return program_.steps.size() - 1;
  }

  /// A step that no node stands for, on the way to one that does.
  std::size_t add_between(decltype(change_step::op) op, std::size_t input, schema columns,
                          column_ids ids, std::uint64_t logic) {
    program_.steps.push_back({std::move(op),
                              {input},
                              std::move(columns),
                              std::move(ids),
                              program_.steps[input].retracts,
                              logic});
    return program_.steps.size() - 1;
  }

  std::size_t step_for(const node_ptr& node) {
    if (const auto known = steps_.find(node->hash); known != steps_.end()) return known->second;
    const std::size_t step =
        inside_.contains(node->hash) ? convert(node) : add(node, input_step{}, {});
    if (!inside_.contains(node->hash)) {
      program_.steps[step].logic = stable_hash("input");
      inputs_.emplace_back(node, step);
    }
    return steps_[node->hash] = step;
  }

  std::size_t convert(const node_ptr& node) {
    if (node->as<union_op>() != nullptr) return add_union(node);
    if (node->as<join_spec>() != nullptr) return add_join(node);
    if (node->as<limit_op>() != nullptr) return add_limit(node);
    const std::size_t input = step_for(node->inputs[0]);
    const schema& given = node->inputs[0]->columns;
    if (const auto* op = node->as<project_op>())
      return add(node, projection_of(*node, *op), {input});
    if (const auto* op = node->as<resort_op>())
      return add(node, retime_step{op->time_column}, {input});
    if (const auto* op = node->as<group_spec>())
      return add(node, group_step{*op, op->keys.size()}, {input});
    if (const auto* op = node->as<top_n_spec>()) return add(node, rank_step{*op}, {input});
    if (const auto* op = node->as<sort_op>())
      return add(node, rank_step{{.input = given, .order = op->order, .max_rank = op->keep}},
                 {input});
    if (const auto* op = node->as<unnest_spec>()) return add(node, *op, {input});
    if (const auto* op = node->as<over_spec>()) return add(node, *op, {input});
    if (const auto* op = node->as<lead_spec>()) return add(node, *op, {input});
    if (const auto* op = node->as<following_spec>()) return add(node, *op, {input});
    if (node->as<rowtime_op>() != nullptr) return add(node, rowtime_step{}, {input});
    if (node->as<window_op>() != nullptr) return add_windows(node, input);
    if (node->as<distinct_op>() != nullptr) return add_distinct(node, input);
    CEP_ASSERT(node->as<view_op>() != nullptr || node->as<table_op>() != nullptr);
    return input;
  }

  static project_spec projection_of(const plan_node& node, const project_op& op) {
    // If nothing reads a rank, a row that only moves within the top is no change.
    const expression filter = without_kept_bounds(op.filter, *node.inputs[0]);
    return {node.inputs[0]->columns,
            conjuncts(filter).empty() ? std::nullopt : std::optional(filter), op.columns,
            node.columns, op.where};
  }

  std::size_t add_union(const node_ptr& node) {
    const std::vector<union_branch>& branches = node->as<union_op>()->branches;
    std::vector<std::size_t> inputs;
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      inputs.push_back(step_for(node->inputs[i]));
      if (branches.empty()) continue;
      const auto& [given, picks, columns] = branches[i];
      inputs[i] = add_between(project_spec{given, std::nullopt, picks, columns}, inputs[i], columns,
                              column_ids(columns.size()), stable_hash(picks));
    }
    return add(node, union_step{}, std::move(inputs));
  }

  std::size_t add_join(const node_ptr& node) {
    const join_spec& join = *node->as<join_spec>();
    std::vector<std::size_t> sides{step_for(node->inputs[0]), step_for(node->inputs[1])};
    if (first_input(join) == right_side) std::swap(sides[0], sides[1]);
    const node_ptr& first = node->inputs[0];
    return add(node,
               join_step{without_alternatives(join),
                         first->as<table_op>() != nullptr && !inside_.contains(first->hash)},
               std::move(sides));
  }

  /// A sort below it has cut off the rows beyond the limit.
  std::size_t add_limit(const node_ptr& node) {
    const auto [count, offset] = *node->as<limit_op>();
    const node_ptr& below = node->inputs[0];
    const auto* picks = below->as<project_op>();
    const bool only_maps = picks != nullptr && conjuncts(picks->filter).empty();
    const auto* sort = (only_maps ? below->inputs[0] : below)->as<sort_op>();
    const auto keep = count ? std::optional(*count + offset) : std::nullopt;
    if (offset == 0 && sort != nullptr && sort->keep == keep) return step_for(below);
    return add(node, rank_step{{.input = below->columns, .max_rank = keep}, offset},
               {step_for(below)});
  }

  std::size_t add_windows(const node_ptr& node, std::size_t input) {
    const window_op& op = *node->as<window_op>();
    const std::optional<window_grid> grid = window_grid::of(op.window, op.limits);
    if (!op.aggregates) return add(node, grid_step{grid.value()}, {input});
    group_step step{{op.window.input, op.window.keys, *op.aggregates}, op.window.keys.size()};
    if (op.window.own_time) {
      throw user_error(
          "the changes of a SESSION cannot count late rows", op.window.where,
          "leave out EMIT CHANGES, or give the source a delay in place of late = \"keep\"");
    }
    if (!grid) {
      step.gap = std::get<session_window>(op.window.shape).gap;
      return add(node, std::move(step), {input});
    }
    schema& columns = step.groups.input;
    column_ids ids = program_.steps[input].ids;
    step.groups.closing = closing_key{columns.size() + 1, duration(-1)};
    for (const field& bound : window_fields()) {
      step.groups.keys.push_back(columns.size());
      columns.push_back(bound);
      ids.push_back(stable_hash(bound.name, hash_shape(op.window.shape)));
    }
    input =
        add_between(grid_step{*grid}, input, columns, std::move(ids), hash_shape(op.window.shape));
    return add(node, std::move(step), {input});
  }

  /// Nothing reads its columns but for the keys.
  std::size_t add_distinct(const node_ptr& node, std::size_t input) {
    const std::vector<std::size_t>& keys = node->as<distinct_op>()->keys;
    schema distinct;
    std::vector<expression> picks;
    for (const field& each : node->columns) picks.push_back(make_null(each.type));
    for (const std::size_t key : keys) {
      distinct.push_back(node->columns[key]);
      picks[key] = make_column(distinct, distinct.size() - 1);
    }
    input = add_between(group_step{{node->columns, keys}, keys.size()}, input, distinct,
                        pick_ids(ids_.ids_of(node), keys), node->logic);
    return add(node, project_spec{distinct, std::nullopt, std::move(picks), node->columns},
               {input});
  }

  update_analysis updates_;
  provenance ids_;
  change_program program_;
  /// The nodes whose rows are final, and that a step of the program reads.
  std::map<std::uint64_t, node_ptr> given_;
  std::set<std::uint64_t> inside_;
  bool has_total_ = false;
  std::map<std::uint64_t, std::size_t> steps_;
  std::vector<std::pair<node_ptr, std::size_t>> inputs_;
};

node_ptr gather_changes_below(const node_ptr& node) {
  const auto* op = node->as<emit_op>();
  return op == nullptr ? node : program_builder(*op, node->inputs[0]).finish(*node);
}

bool needs_clock(const plan_node& node) {
  const auto* op = node.as<changes_op>();
  return op != nullptr &&
         (op->program.rules.every || op->program.rules.state_ttl || node.inputs.size() > 1);
}

/// A source whose time was only guessed does not read it, unless it is told to.
void keep_time_for_changes(logical_plan& plan) {
  std::set<std::string> timed;
  const auto note_scan = [&](const plan_node& node) {
    if (const auto* scan = node.as<scan_op>()) timed.emplace(scan->stream);
    return false;
  };
  const auto note_scans_below = [&](const plan_node& node) {
    for (const node_ptr& input : node.inputs) {
      if (needs_clock(node) && input->as<table_op>() == nullptr) find_step(input, note_scan);
    }
    return false;
  };
  for (std::size_t part = plan.parts.size(); part-- > 0;) {
    for (plan_result& each : plan.parts[part].results) {
      find_step(each.node, note_scans_below);
      if (!timed.contains(each.name)) continue;
      find_step(each.node, note_scan);
      if (const auto* source = each.node->as<source_op>())
        each.by_time = each.node = make_node({source_op{source->stages, true}});
    }
  }
}

}  // namespace

void gather_changes(logical_plan& plan) {
  replace_nodes(plan, gather_changes_below);
  keep_time_for_changes(plan);
}

}  // namespace cep
