#include "libcep/plan/logical/provenance.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

using set_kind = column_origin::set_kind;

column_origins origins_from(const column_ids& ids) {
  column_origins origins;
  origins.reserve(ids.size());
  for (const std::uint64_t id : ids) origins.push_back({id});
  return origins;
}

column_ids ids_from(const column_origins& origins) {
  column_ids ids;
  ids.reserve(origins.size());
  for (const column_origin& each : origins) ids.push_back(each.id);
  return ids;
}

/// Adds the origin, or its members if it is itself a set of that kind.
void add_member(const column_origin& origin, set_kind kind, column_ids& members) {
  if (origin.kind != kind) return members.push_back(origin.id);
  members.insert(members.end(), origin.members.begin(), origin.members.end());
}

column_origin set_of(set_kind kind, const column_origins& origins) {
  const auto is_first = [&](const column_origin& each) { return each.id == origins.front().id; };
  if (std::ranges::all_of(origins, is_first)) return origins.front();
  column_ids members;
  for (const column_origin& each : origins) add_member(each, kind, members);
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  const std::uint64_t id = stable_hash("set", kind, members);
  return {id, kind, std::move(members)};
}

column_origin trace_folded(const expression& tree, const column_origins& input) {
  if (const auto index = tree.as_column()) return input[*index];
  if (tree.as_constant() != nullptr) return {.id = tree.hash(), .constant = tree};
  column_origins arguments;
  for (const expression& each : tree.arguments()) arguments.push_back(trace_folded(each, input));
  if (tree.kind() == expression_kind::conjunction) return set_of(set_kind::conjunction, arguments);
  if (tree.kind() == expression_kind::disjunction) return set_of(set_kind::disjunction, arguments);
  return {stable_hash(tree.kind(), tree.type(), tree.name(), ids_from(arguments))};
}

/// Constant columns are folded in first, as fusing the projections would have done.
column_origin trace(const expression& tree, const column_origins& input) {
  const auto is_constant = [&](std::size_t index) { return input[index].constant.has_value(); };
  if (std::ranges::none_of(columns_used(tree), is_constant)) return trace_folded(tree, input);
  const auto constant_for = [&](const expression& part) {
    return part.as_column() ? input[*part.as_column()].constant : std::nullopt;
  };
  return trace_folded(substitute(tree, constant_for), input);
}

column_origins trace_each(const std::vector<expression>& trees, const column_origins& input) {
  column_origins origins;
  origins.reserve(trees.size());
  for (const expression& each : trees) origins.push_back(trace(each, input));
  return origins;
}

std::vector<std::uint64_t> conjunct_ids(const expression& condition, const column_origins& input) {
  const column_origin whole = trace(condition, input);
  if (whole.constant == make_constant(true)) return {};
  return whole.kind == set_kind::conjunction ? whole.members : column_ids{whole.id};
}

/// Appends new columns, whose values differ from all the others' even if they derive alike.
column_origins with_results(column_origins origins, const column_ids& results) {
  distinct_ids distinct(ids_from(origins));
  for (const std::uint64_t id : results) origins.push_back({distinct.claim(id)});
  return origins;
}

column_ids window_bound_ids() {
  return {stable_hash("window_start"), stable_hash("window_end"), stable_hash("window_time")};
}

}  // namespace

class provenance::tracer {
 public:
  tracer(provenance& known, const plan_node& step) : known_(known), step_(step) {}

  column_origins operator()(const source_op& /*op*/) const { return as_source(); }
  column_origins operator()(const registered_op& /*op*/) const { return as_source(); }
  column_origins operator()(const values_op& /*op*/) const { return as_source(); }
  column_origins operator()(const emit_op& /*op*/) const { return as_source(); }
  column_origins operator()(const changes_op& /*op*/) const { return as_source(); }

  column_origins operator()(const scan_op& op) const {
    const auto found = known_.streams_.find(op.stream);
    return found == known_.streams_.end() ? as_source() : *found->second;
  }

  column_origins operator()(const view_op& /*op*/) const { return input(); }
  column_origins operator()(const limit_op& /*op*/) const { return input(); }
  column_origins operator()(const distinct_op& /*op*/) const { return input(); }
  column_origins operator()(const sort_op& /*op*/) const { return input(); }
  column_origins operator()(const resort_op& /*op*/) const { return input(); }
  column_origins operator()(const table_op& /*op*/) const { return input(); }

  column_origins operator()(const throttle_spec& /*op*/) const { return input(); }

  column_origins operator()(const lead_spec& op) const {
    return with_results(input(), {lead_id(op, ids_from(input()))});
  }

  column_origins operator()(const rowtime_op& /*op*/) const {
    return with_results(input(), {stable_hash("rowtime")});
  }

  column_origins operator()(const unnest_spec& op) const {
    const std::uint64_t array = input()[op.column].id;
    return with_results(input(), {stable_hash("item", array), stable_hash("ordinality", array)});
  }

  column_origins operator()(const project_op& op) const { return trace_each(op.columns, input()); }

  column_origins operator()(const union_op& op) const {
    std::vector<column_origins> by_column(step_.columns.size());
    for (std::size_t i = 0; i < step_.inputs.size(); ++i) {
      const column_origins branch =
          op.branches.empty() ? input(i) : trace_each(op.branches[i].picks, input(i));
      for (std::size_t place = 0; place < branch.size(); ++place) {
        const auto& constant = branch[place].constant;
        by_column[place].push_back(
            constant ? column_origin{stable_hash("constant", constant->type())} : branch[place]);
      }
    }
    // Two columns of labels have the same set, as do (a, b) and (b, a), but not the same values.
    distinct_ids distinct;
    column_origins merged;
    for (const column_origins& branches : by_column) {
      column_origin& added = merged.emplace_back(set_of(set_kind::branches, branches));
      if (const std::uint64_t id = distinct.claim(added.id); id != added.id) added = {id};
    }
    return merged;
  }

  column_origins operator()(const top_n_spec& op) const {
    const column_ids ids = ids_from(input());
    return with_results(input(), {stable_hash("rank", op.kind, pick_ids(ids, op.partition),
                                              hash_order(op.order, ids))});
  }

  column_origins operator()(const window_op& op) const {
    if (!op.aggregates) return with_results(input(), window_bound_ids());
    return with_results(with_results(keys(op.window.keys), window_bound_ids()),
                        aggregate_ids(*op.aggregates, ids_from(input())));
  }

  column_origins operator()(const group_spec& op) const {
    return with_results(keys(op.keys), aggregate_ids(op.aggregates, ids_from(input())));
  }

  column_origins operator()(const over_spec& op) const {
    const column_ids ids = ids_from(input());
    const column_ids partition = pick_ids(ids, op.partition);
    column_ids results;
    for (const over_function& each : op.functions) {
      results.push_back(stable_hash("over", partition, over_function_id(each, ids)));
    }
    return with_results(input(), results);
  }

  column_origins operator()(const join_spec& op) const {
    column_origins both = both_sides_of(op);
    both.resize(step_.columns.size());
    return both;
  }

  column_origins operator()(const match_op& op) const {
    return trace_each(op.pattern.columns, origins_from(term_ids(op.pattern, ids_from(input()))));
  }

  /// The columns that the join's condition is over.
  column_origins both_sides_of(const join_spec& op) const {
    const join_side first = first_input(op);
    const column_ids first_ids = joined_ids(op, first, ids_from(input(0)));
    per_side<column_origins> sides;
    if (std::holds_alternative<table_lookup>(op.timing)) {
      sides[opposite(first)] = input(1);
    } else {
      sides[opposite(first)] = origins_from(joined_ids(op, opposite(first), ids_from(input(1))));
    }
    // An earlier look-up may have brought columns of the same names from another table.
    distinct_ids distinct(ids_from(sides[opposite(first)]));
    for (const std::uint64_t id : first_ids) sides[first].push_back({distinct.claim(id)});
    sides[left_side].insert(sides[left_side].end(), sides[right_side].begin(),
                            sides[right_side].end());
    return std::move(sides[left_side]);
  }

 private:
  const column_origins& input(std::size_t index = 0) const {
    return known_.origins_of(step_.inputs[index]);
  }

  column_origins as_source() const { return origins_from(source_ids(step_.columns)); }

  column_origins keys(std::span<const std::size_t> columns) const {
    column_origins picked;
    for (const std::size_t index : columns) picked.push_back(input()[index]);
    return picked;
  }

  provenance& known_;
  const plan_node& step_;
};

const column_origins& provenance::origins_of(const node_ptr& node) {
  if (const auto found = nodes_.find(node); found != nodes_.end()) return found->second;
  column_origins traced = std::visit(tracer(*this, *node), node->op);
  CEP_ASSERT(traced.size() == node->columns.size());
  return nodes_.emplace(node, std::move(traced)).first->second;
}

void provenance::name_stream(const std::string& name, const node_ptr& node) {
  streams_.emplace(name, &origins_of(node));
}

column_ids provenance::ids_of(const node_ptr& node) { return ids_from(origins_of(node)); }

std::vector<std::uint64_t> provenance::conditions_of(const node_ptr& node) {
  if (const auto* step = node->as<project_op>()) {
    return conjunct_ids(step->filter, origins_of(node->inputs[0]));
  }
  const auto* join = node->as<join_spec>();
  if (join == nullptr || !join->condition) return {};
  return conjunct_ids(*join->condition, tracer(*this, *node).both_sides_of(*join));
}

}  // namespace cep
