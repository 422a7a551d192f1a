#include "libcep/plan/logical/logic_hash.hpp"

#include <string>
#include <vector>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Ids that stand for the columns' places and types.
column_ids place_ids(const schema& columns) {
  column_ids ids;
  ids.reserve(columns.size());
  for (const field& each : columns) ids.push_back(stable_hash(ids.size(), each.type));
  return ids;
}

class logic_hasher {
 public:
  explicit logic_hasher(const plan_node& step) : step_(step) {}

  /// A plan has one source of each name.
  std::uint64_t operator()(const source_op& op) const {
    return stable_hash("source", op.stages->stream_names());
  }
  std::uint64_t operator()(const registered_op& op) const { return op.plan.identity.logic; }
  std::uint64_t operator()(const scan_op& op) const {
    return stable_hash("scan", op.stream, op.order);
  }
  std::uint64_t operator()(const view_op& /*op*/) const { return stable_hash("view"); }
  std::uint64_t operator()(const rowtime_op& /*op*/) const { return stable_hash("rowtime"); }
  std::uint64_t operator()(const table_op& /*op*/) const { return stable_hash("table"); }

  std::uint64_t operator()(const values_op& op) const {
    return stable_hash("values", place_ids(step_.columns), op.rows);
  }

  std::uint64_t operator()(const project_op& op) const {
    return stable_hash("project", op.filter, op.columns);
  }

  std::uint64_t operator()(const union_op& op) const {
    std::vector<std::uint64_t> picks;
    picks.reserve(op.branches.size());
    for (const union_branch& branch : op.branches) picks.push_back(stable_hash(branch.picks));
    return stable_hash("union", step_.inputs.size(), picks);
  }

  std::uint64_t operator()(const unnest_spec& op) const {
    return stable_hash("unnest", places()[op.column], op.keeps_empty);
  }

  std::uint64_t operator()(const throttle_spec& op) const {
    return stable_hash("throttle", pick_ids(places(), op.keys), op.gap);
  }

  std::uint64_t operator()(const lead_spec& op) const { return lead_id(op, places()); }

  std::uint64_t operator()(const limit_op& op) const {
    return stable_hash("limit", op.count, op.offset);
  }

  std::uint64_t operator()(const distinct_op& op) const {
    return stable_hash("distinct", pick_ids(places(), op.keys));
  }

  std::uint64_t operator()(const sort_op& op) const {
    return stable_hash("sort", hash_order(op.order, places()), op.keep);
  }

  std::uint64_t operator()(const resort_op& op) const {
    const time_attribute time = step_.inputs[0]->columns[op.time_column].time.value();
    return stable_hash("resort", places()[op.time_column], time.unit, time.lag);
  }

  std::uint64_t operator()(const top_n_spec& op) const {
    const column_ids ids = places();
    return stable_hash("rank", op.kind, pick_ids(ids, op.partition), hash_order(op.order, ids),
                       op.max_rank, hash_closing(op.closing, ids));
  }

  std::uint64_t operator()(const window_op& op) const {
    const column_ids ids = places();
    return stable_hash("window", hash_shape(op.window.shape), pick_ids(ids, op.window.keys),
                       op.aggregates ? stable_hash(aggregate_ids(*op.aggregates, ids)) : 0);
  }

  std::uint64_t operator()(const group_spec& op) const {
    const column_ids ids = places();
    return stable_hash("group", pick_ids(ids, op.keys), aggregate_ids(op.aggregates, ids),
                       hash_closing(op.closing, ids));
  }

  std::uint64_t operator()(const over_spec& op) const {
    const column_ids ids = places();
    column_ids functions;
    for (const over_function& each : op.functions) functions.push_back(over_function_id(each, ids));
    return stable_hash("over", pick_ids(ids, op.partition), functions);
  }

  std::uint64_t operator()(const join_spec& op) const {
    const per_side<column_ids> ids{place_ids(op.inputs[left_side]),
                                   place_ids(op.inputs[right_side])};
    return stable_hash(hash_join_rule(op, ids), op.index, op.condition);
  }

  std::uint64_t operator()(const match_op& op) const {
    const recognition::pattern_spec& spec = op.pattern;
    const column_ids ids = places();
    // The variables' names decide nothing unless CLASSIFIER gives them out.
    const bool shows_names = spec.uses(recognition::term_form::classifier);
    return stable_hash(hash_matching(spec, ids), term_ids(spec, ids), spec.columns, spec.rows,
                       spec.show_timeouts, shows_names ? stable_hash(spec.variables) : 0);
  }

  std::uint64_t operator()(const emit_op& op) const {
    return stable_hash("emit", op.rules.every, op.rules.state_ttl, op.rules.shows_op,
                       op.opens_windows);
  }

  std::uint64_t operator()(const changes_op& op) const {
    std::uint64_t hash = (*this)(emit_op{op.program.rules});
    for (const change_step& each : op.program.steps) {
      const auto* input = std::get_if<input_step>(&each.op);
      hash = stable_hash(hash, each.logic, each.inputs, input != nullptr ? input->input : 0);
    }
    return hash;
  }

 private:
  column_ids places() const { return place_ids(step_.inputs[0]->columns); }

  const plan_node& step_;
};

}  // namespace

std::uint64_t hash_logic(const plan_node& step) { return std::visit(logic_hasher(step), step.op); }

}  // namespace cep
