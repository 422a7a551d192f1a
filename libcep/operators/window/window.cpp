#include "libcep/operators/window/window.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/window/grouping_stage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

auto members_of(const hop_window& shape) { return std::tie(shape.slide, shape.size, shape.offset); }
auto members_of(const cumulate_window& shape) {
  return std::tie(shape.step, shape.size, shape.offset);
}
auto members_of(const zoned_window& shape) {
  return std::tie(shape.size, shape.zone, shape.offset);
}
auto members_of(const session_window& shape) { return std::tie(shape.gap); }
auto members_of(const row_window& shape) { return std::tie(shape.slide, shape.size, shape.timed); }

/// All of a GROUP BY's plan but its stage.
stage_plan plan_grouping(const grouping& spec, const schema& window_columns, tie_source ties,
                         std::string description, std::uint64_t state) {
  std::string definition = description + describe_types(spec.input, spec.keys);
  schema output;
  for (const std::size_t key : spec.keys)
    output.push_back({spec.input[key].name, spec.input[key].type});
  output.insert(output.end(), window_columns.begin(), window_columns.end());
  column_mask read = mask_of(spec.input, spec.keys);
  if (spec.own_time) read[*spec.own_time] = true;
  const char* separator = ": ";
  for (const aggregate_call& call : spec.aggregates) {
    output.push_back({call.name, call.function.result});
    mark_read(call, read);
    description += std::exchange(separator, ", ") + describe(call, spec.input);
  }
  stage_plan plan = keyed_plan(std::move(output), ties, spec.keys);
  plan.reads = [read](std::size_t, const std::vector<column_mask>&) { return read; };
  plan.description = std::move(description);
  plan.definition = std::move(definition);
  plan.cost = 2 + static_cast<double>(spec.aggregates.size());
  // A text has to be hashed, and compared where it is stored.
  for (const std::size_t key : spec.keys) plan.cost += holds_bytes(spec.input[key].type) ? 10 : 0;
  plan.identity = {.role = stage_role::stateful, .state = state};
  for (std::size_t i = 0; i < spec.aggregates.size(); ++i) {
    plan.identity.parts.push_back(
        {state_part::kind::aggregate, spec.aggregate_ids[i], spec.aggregates[i].name});
  }
  plan.inherit = inherit_as<grouping_stage>;
  return plan;
}

/// Keeps the keys that it has seen.
class distinct_stage final : public stage, public incremental_saving {
 public:
  distinct_stage(const schema& input, const std::vector<std::size_t>& keys)
      : key_columns_(keys), keys_(input, keys) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const std::span<const key_id> ids = keys_.insert(rows, key_columns_);
    const std::span<const key_id> added = keys_.added();
    changes_.after_adding(added);
    buffer<row_index> firsts;
    for (std::size_t i = 0; firsts.size() < added.size(); ++i) {
      if (ids[i] == added[firsts.size()]) firsts.push_back(rows.rows()[i]);
    }
    out.emit(0, rows.select(firsts.share()));
  }

  void save(state_writer& out) const override { changes_.save_all(out); }
  std::vector<change_tracker*> trackers() override { return {&changes_}; }
  void save_untracked(state_writer& /*out*/) const override {}
  void load(decoder& entry) override { keys_.load(entry); }
  void inherit(distinct_stage& previous) {
    std::swap(keys_, previous.keys_);
    changes_.take_over(previous.changes_);
  }
  std::size_t state_bytes() const override { return keys_.memory_bytes(); }

 private:
  std::vector<std::size_t> key_columns_;
  key_table keys_;
  key_tracker changes_{keys_, [](key_id, encoder&) {}};
};

}  // namespace

std::uint64_t hash_shape(const window_shape& shape) {
  return std::visit([&](const auto& each) { return stable_hash(shape.index(), members_of(each)); },
                    shape);
}

stage_plan plan_window_aggregate(const window_spec& window, std::vector<aggregate_call> aggregates,
                                 const engine_options& options, column_ids ids) {
  ids = or_source_ids(std::move(ids), window.input);
  const std::optional<window_grid> grid = window_grid::of(window, options);
  const auto* counted = std::get_if<row_window>(&window.shape);
  const bool counts_rows = counted != nullptr;
  const duration tick(counts_rows ? 0 : 1);
  column_ids parts = aggregate_ids(aggregates, ids);
  const grouping spec{window.input,     window.keys, std::move(aggregates),
                      std::move(parts), tick,        !counts_rows || counted->timed,
                      window.own_time};

  schema bounds = window_fields();
  if (grid) bounds[0].time = {.lag = grid->longest()};
  if (!counts_rows) {
    bounds[1].time = time_attribute{};
    bounds[2].time = {.lag = tick};
  }
  stage_plan plan = plan_grouping(
      spec, bounds, counts_rows ? tie_source::inherited : tie_source::own, describe(window),
      stable_hash("window", hash_shape(window.shape), pick_ids(ids, window.keys)));
  if (window.own_time) plan.identity.state = stable_hash(plan.identity.state, "late");
  plan.make = [spec, grid, shape = window.shape](const stage_context& context) {
    if (grid) return make_grid_stage(spec, *grid);
    if (const auto* rows = std::get_if<row_window>(&shape))
      return make_row_window_stage(spec, *rows);
    return make_session_stage(spec, std::get<session_window>(shape), context);
  };
  return plan;
}

stage_plan plan_group_by(group_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), spec.input);
  const closing_rule rule(spec.closing);
  column_ids parts = aggregate_ids(spec.aggregates, ids);
  const grouping groups{spec.input, spec.keys, std::move(spec.aggregates), std::move(parts)};
  stage_plan plan = plan_grouping(
      groups, {}, tie_source::own,
      "aggregate" + describe_keys(spec.input, spec.keys) + rule.describe(spec.input),
      stable_hash("group", pick_ids(ids, spec.keys), hash_closing(spec.closing, ids)));
  for (std::size_t i = 0; i < spec.keys.size(); ++i) {
    std::optional<time_attribute>& time = plan.outputs[0].columns[i].time;
    if (spec.closing && spec.closing->lag == duration(0)) time = spec.input[spec.keys[i]].time;
    if (spec.closing && spec.keys[i] == spec.closing->column) time = rule.result_attribute();
  }
  plan.make = [groups, rule, closes = spec.closing.has_value()](const stage_context&) {
    return closes ? make_group_by_stage(groups, rule) : make_final_group_stage(groups);
  };
  return plan;
}

stage_plan plan_distinct(const schema& input, std::vector<std::size_t> keys, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  stage_plan plan = keyed_plan(input, tie_source::inherited, keys);
  pass_columns_on(plan, mask_of(input, keys));
  plan.description = "distinct" + describe_keys(input, keys);
  plan.definition = plan.description + describe_types(input, keys);
  plan.identity = {.role = stage_role::stateful,
                   .state = stable_hash("distinct", pick_ids(ids, keys))};
  plan.inherit = inherit_as<distinct_stage>;
  plan.make = [input, keys = std::move(keys)](const stage_context&) {
    return std::make_unique<distinct_stage>(input, keys);
  };
  return plan;
}

}  // namespace cep
