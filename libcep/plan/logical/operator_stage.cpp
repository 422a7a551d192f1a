#include "libcep/plan/logical/operator_stage.hpp"

#include <optional>
#include <utility>

#include "libcep/operators/literal_rows.hpp"
#include "libcep/operators/project.hpp"

namespace cep {
namespace {

class stage_chooser {
 public:
  stage_chooser(const plan_node& step, std::vector<column_ids> ids)
      : step_(step), ids_(std::move(ids)) {
    ids_.resize(step.inputs.size());
  }

  operator_stage operator()(const source_op& /*op*/) const { CEP_UNREACHABLE(); }
  operator_stage operator()(const scan_op& /*op*/) const { CEP_UNREACHABLE(); }
  operator_stage operator()(const view_op& /*op*/) const { CEP_UNREACHABLE(); }
  operator_stage operator()(const emit_op& /*op*/) const { CEP_UNREACHABLE(); }

  /// In a query, only the stages of a rule set come planned.
  operator_stage operator()(const registered_op& op) const {
    return {op.plan.identity.role == stage_role::union_all ? "merge" : "rules", op.plan};
  }

  operator_stage operator()(const changes_op& op) const {
    return {"changes", plan_changes(op.program)};
  }

  operator_stage operator()(const values_op& op) const {
    return {"values", plan_literal_rows(step_.columns, op.rows)};
  }

  operator_stage operator()(const rowtime_op& /*op*/) const {
    return {"rowtime", plan_rowtime(input())};
  }

  operator_stage operator()(const project_op& op) const {
    const auto filter = conjuncts(op.filter).empty() ? std::nullopt : std::optional(op.filter);
    return {filter ? "filter" : "select",
            plan_project({input(), filter, op.columns, step_.columns, op.where})};
  }

  operator_stage operator()(const union_op& op) const {
    if (!op.branches.empty()) return {"union", plan_union_of(op.branches)};
    std::vector<schema> inputs;
    inputs.reserve(step_.inputs.size());
    for (const node_ptr& each : step_.inputs) inputs.push_back(each->columns);
    return {"union", plan_union_all(inputs)};
  }

  operator_stage operator()(const unnest_spec& op) const {
    return {"unnest", plan_unnest(input(), op)};
  }

  operator_stage operator()(const throttle_spec& op) const {
    return {"throttle", plan_throttle(input(), op, ids_[0])};
  }

  operator_stage operator()(const lead_spec& op) const {
    return {"lead", plan_lead(input(), op, ids_[0])};
  }

  operator_stage operator()(const following_spec& op) const {
    return {"following", plan_following(input(), op, ids_[0])};
  }

  operator_stage operator()(const open_windows_spec& op) const {
    return {"late", plan_open_windows(op)};
  }

  operator_stage operator()(const gap_fill_spec& op) const {
    return {"fill", plan_gap_fill(op, ids_[0])};
  }

  operator_stage operator()(const limit_op& op) const {
    return {"limit", plan_limit(input(), op.count, op.offset)};
  }

  operator_stage operator()(const distinct_op& op) const {
    return {"distinct", plan_distinct(input(), op.keys, ids_[0])};
  }

  operator_stage operator()(const sort_op& op) const {
    return {"sort", plan_sort(input(), op.order, op.keep, ids_[0])};
  }

  operator_stage operator()(const resort_op& op) const {
    return {"resort", plan_resort(input(), op.time_column, ids_[0])};
  }

  operator_stage operator()(const top_n_spec& op) const {
    return {"rank", plan_top_n(op, ids_[0])};
  }

  operator_stage operator()(const window_op& op) const {
    return {"window", op.aggregates
                          ? plan_window_aggregate(op.window, *op.aggregates, op.limits, ids_[0])
                          : plan_window_columns(op.window, op.limits, ids_[0])};
  }

  operator_stage operator()(const group_spec& op) const {
    return {"group", plan_group_by(op, ids_[0])};
  }

  operator_stage operator()(const over_spec& op) const { return {"over", plan_over(op, ids_[0])}; }

  operator_stage operator()(const table_op& /*op*/) const {
    return {"table", plan_table_load(input())};
  }

  operator_stage operator()(const join_spec& op) const {
    const std::size_t left = first_input(op) == left_side ? 0 : 1;
    return {"join", plan_join(op, {ids_[left], ids_[1 - left]})};
  }

  operator_stage operator()(const match_op& op) const {
    return {"match", plan_pattern(op.pattern, op.limits, ids_[0])};
  }

 private:
  const schema& input() const { return step_.inputs[0]->columns; }

  const plan_node& step_;
  std::vector<column_ids> ids_;
};

}  // namespace

operator_stage stage_for(const plan_node& step, std::vector<column_ids> ids) {
  return std::visit(stage_chooser(step, std::move(ids)), step.op);
}

}  // namespace cep
