#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/aggregate/partial/partial_aggregate.hpp"
#include "libcep/operators/source/instances/instance_stages.hpp"
#include "libcep/plan/logical/provenance.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {
namespace {

/// A length of which all the bounds of the windows are multiples, if there is one.
std::optional<duration> pane_length(const window_shape& shape) {
  const auto common = [](duration first, duration second, duration third) {
    return duration(std::gcd(std::gcd(first.count(), second.count()), third.count()));
  };
  if (const auto* hop = std::get_if<hop_window>(&shape); hop != nullptr && hop->slide <= hop->size)
    return common(hop->slide, hop->size, hop->offset);
  if (const auto* cumulate = std::get_if<cumulate_window>(&shape))
    return common(cumulate->step, cumulate->size, cumulate->offset);
  return std::nullopt;
}

class window_splitter {
 public:
  explicit window_splitter(logical_plan& plan) : plan_(plan) {
    for (const plan_part& part : plan.parts) {
      const auto* source = part.results.back().node->as<source_op>();
      if (source == nullptr) continue;
      for (const auto& stage : source->stages->stages()) {
        if (can_divert(stage.plan))
          sources_[part.name].diverted.push_back(scan_of(stage.name, stage.plan));
      }
    }
  }

  void split() {
    if (sources_.empty()) return;
    for (const plan_part& part : plan_.parts) {
      for (const plan_result& each : part.results) {
        for (const node_ptr& node : {each.node, each.by_time}) note_uses(node, part.name);
      }
    }
    replace_nodes(plan_, [this](const node_ptr& node) {
      const instanced_source* source = source_to_split_at(*node);
      return source == nullptr ? node : in_two_steps(*node, *source);
    });
    for (plan_part& part : plan_.parts) {
      if (sources_.contains(part.name) && !sources_.at(part.name).queries.empty()) open_up(part);
    }
  }

 private:
  struct instanced_source {
    /// A scan for each instance.
    std::vector<node_ptr> diverted;
    /// Those with a window that is split.
    std::set<std::string> queries;
  };

  static std::string diverted_name(const std::string& sequencer) {
    return sequencer + "." + diverted_output_name;
  }

  static node_ptr scan_of(const std::string& sequencer, const stage_plan& plan) {
    const std::string name = diverted_name(sequencer);
    return make_scan({name, plan.outputs[diverted_output].columns}, name);
  }

  /// Null unless the node is a window that can be split, and only filters lie before it.
  instanced_source* source_to_split_at(const plan_node& node) {
    const auto* op = node.as<window_op>();
    if (op == nullptr || !op->aggregates || !pane_length(op->window.shape) ||
        !std::ranges::all_of(*op->aggregates, combines_exactly)) {
      return nullptr;
    }
    const plan_node* below = node.inputs[0].get();
    while (below->as<project_op>() != nullptr || below->as<view_op>() != nullptr)
      below = below->inputs[0].get();
    const auto* scan = below->as<scan_op>();
    const auto found = scan == nullptr ? sources_.end() : sources_.find(scan->stream);
    return found == sources_.end() ? nullptr : &found->second;
  }

  void note_uses(const node_ptr& node, const std::string& part) {
    if (!seen_.insert(node).second) return;
    if (instanced_source* source = source_to_split_at(*node)) {
      source->queries.insert(part);
      return;
    }
    if (const auto* scan = node->as<scan_op>()) read_whole_.insert(scan->stream);
    for (const node_ptr& input : node->inputs) note_uses(input, part);
  }

  /// If anything needs all of the source's rows in order, none are diverted. The steps on its
  /// instances stay all the same, so that a reload which adds such a query resets no window.
  void open_up(plan_part& part) const {
    const bool diverts =
        !read_whole_.contains(part.name) &&
        std::ranges::none_of(sources_.at(part.name).queries, [&](const std::string& query) {
          return read_whole_.contains(query + ".rejected");
        });
    plan_node step = *part.results.back().node;
    auto& op = std::get<source_op>(step.op);
    graph opened;
    for (graph_stage each : op.stages->stages()) {
      const bool is_sequencer = can_divert(each.plan);
      if (is_sequencer && diverts) divert(each.plan);
      const stage_id id = opened.add(each);
      if (is_sequencer) opened.name_stream(diverted_name(each.name), {{id, diverted_output}});
    }
    for (const std::string& name : op.stages->stream_names())
      opened.name_stream(name, *op.stages->find_stream(name));
    op.stages = std::make_shared<const graph>(std::move(opened));
    part.results.back().by_time = part.results.back().node = make_node(std::move(step));
  }

  /// The same filters over diverted rows, whose last column they pass on.
  node_ptr over(const node_ptr& diverted, const node_ptr& node) {
    if (node->as<scan_op>() != nullptr) return diverted;
    if (node->as<view_op>() != nullptr) return over(diverted, node->inputs[0]);
    node_ptr& copy = copies_[{diverted, node}];
    if (copy) return copy;
    plan_node step = *node;
    step.inputs = {over(diverted, node->inputs[0])};
    const schema& input = step.inputs[0]->columns;
    std::get<project_op>(step.op).columns.push_back(make_column(input, input.size() - 1));
    step.columns.push_back(input.back());
    return copy = make_node(std::move(step));
  }

  /// The last column is each row's event time. The results are the keys, the pane and the states.
  static node_ptr partial_step(const node_ptr& timed, const window_op& op,
                               const std::vector<std::string>& names) {
    const duration length = pane_length(op.window.shape).value();
    project_op panes{.columns = all_columns(*timed), .where = op.window.where};
    panes.columns.back() = make_call("time_bucket", {make_constant(length), panes.columns.back()});
    group_spec group{timed->columns, op.window.keys};
    group.input.back() = {"pane", data_type::timestamp};
    group.keys.push_back(group.input.size() - 1);
    group.closing = {group.keys.back(), length - duration(1)};
    std::ranges::transform(op.aggregates.value(), std::back_inserter(group.aggregates), partial_of);
    const node_ptr paned =
        make_node({std::move(panes), {timed}, time_use::needed, {}, group.input});
    plan_node step = with_columns({std::move(group), {paned}, time_use::needed});
    for (std::size_t i = 0; i < names.size(); ++i) step.columns[i].name = names[i];
    return make_node(std::move(step));
  }

  /// Rows that wait at a reload find their columns by name, so these say how each derives.
  std::vector<std::string> partial_names(const plan_node& window, const window_op& op) {
    const column_ids input = origins_.ids_of(window.inputs[0]);
    column_ids ids = pick_ids(input, op.window.keys);
    ids.push_back(0);
    for (const std::uint64_t id : aggregate_ids(op.aggregates.value(), input)) ids.push_back(id);
    std::vector<std::string> names;
    for (const std::uint64_t id : ids) names.push_back(std::to_string(id));
    return names;
  }

  node_ptr in_two_steps(const plan_node& window, const instanced_source& source) {
    const window_op& op = *window.as<window_op>();
    const node_ptr& input = window.inputs[0];
    const std::vector<std::string> names = partial_names(window, op);
    std::vector<node_ptr> parts{
        partial_step(make_node(rowtime_op{}, {input}, time_use::needed, input->facts), op, names)};
    for (const node_ptr& each : source.diverted)
      parts.push_back(partial_step(over(each, input), op, names));

    window_op combining{{.shape = op.window.shape, .where = op.window.where}, {}, op.limits};
    schema& columns = combining.window.input;
    for (const std::size_t key : op.window.keys) {
      combining.window.keys.push_back(columns.size());
      columns.push_back(op.window.input[key]);
    }
    columns.push_back({"pane", data_type::timestamp});
    std::vector<aggregate_call> calls;
    for (const aggregate_call& call : op.aggregates.value()) {
      calls.push_back(combined_of(call, columns.size()));
      columns.push_back({call.name, data_type::varchar});
    }
    combining.aggregates = std::move(calls);
    plan_node step = window;
    step.op = std::move(combining);
    step.inputs = {make_node(union_op{}, std::move(parts), time_use::needed, {})};
    return make_node(std::move(step));
  }

  logical_plan& plan_;
  std::map<std::string, instanced_source> sources_;
  std::set<node_ptr> seen_;
  /// The streams that anything but a split window reads.
  std::set<std::string> read_whole_;
  std::map<std::pair<node_ptr, node_ptr>, node_ptr> copies_;
  provenance origins_;
};

}  // namespace

void aggregate_on_instances(logical_plan& plan) { window_splitter(plan).split(); }

}  // namespace cep
