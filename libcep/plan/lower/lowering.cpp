#include "libcep/plan/lower/lowering.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "libcep/operators/project.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/operators/source/watermarker.hpp"
#include "libcep/plan/logical/operator_stage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// A guess at the rows that a summary, such as a window, gives for each that it reads.
constexpr double summary_share = 0.005;

/// Whether the output has about a row for each that is read. If it has ties of its own, that shows
/// in its merging several inputs, or in its starting with the input's columns, as a sort's does.
bool passes_rows_on(const graph& stages, stream_id stream) {
  const graph_stage& maker = stages.at(stream.stage);
  const output_plan& output = maker.plan.outputs[stream.output];
  if (output.ties == tie_source::inherited || maker.inputs.size() > 1) return true;
  // A source's rows, by time or as they arrive, whatever columns it computes.
  if (maker.plan.identity.role == stage_role::watermarker && stream.output < 2) return true;
  const schema& input = stages.columns(maker.inputs.front());
  const auto [unmatched, added] = std::ranges::mismatch(
      input, output.columns, [](const field& in, const field& out) { return in.name == out.name; });
  return unmatched == input.end() || added == output.columns.end();
}

}  // namespace

/// The stages of one query.
class lowering::query_stages {
 public:
  query_stages(lowering& whole, const plan_part& query) : whole_(whole), query_(query) {}

  bool has_keyed_stage() const { return has_keyed_stage_; }

  /// A node that several read is added once.
  stream_id stream_of(const node_ptr& node) {
    if (const auto* scan = node->as<scan_op>()) return whole_.scanned(*scan);
    if (node->as<view_op>() != nullptr) return stream_of(node->inputs[0]);
    if (const auto known = streams_.find(node); known != streams_.end()) return known->second;
    std::vector<stream_id> inputs;
    inputs.reserve(node->inputs.size());
    const auto* rules = node->as<registered_op>();
    if (rules != nullptr) rule_ = rules->plan.identity.state;
    for (const node_ptr& input : node->inputs) inputs.push_back(stream_of(input));
    if (rules != nullptr) rule_ = 0;
    return streams_.emplace(node, add_stage(identified_stage(node), std::move(inputs)))
        .first->second;
  }

  /// The rejected rows of all the stages that have been added.
  stream_id add_rejected() {
    if (rejected_.size() == 1) return rejected_.front();
    const node_ptr no_rows = make_node({.op = values_op{},
                                        .facts = {.timed = false},
                                        .columns = rejected_output(tie_source::none).columns});
    if (rejected_.empty()) return stream_of(no_rows);
    // The union is planned over stand-ins, since a node has no second output to be read.
    const node_ptr merged = make_node(union_op{}, std::vector(rejected_.size(), no_rows),
                                      time_use::unneeded, no_rows->facts);
    return add_stage({"rejects", identified_stage(merged).plan}, rejected_);
  }

 private:
  operator_stage identified_stage(const node_ptr& node) {
    std::vector<column_ids> ids;
    ids.reserve(node->inputs.size());
    for (const node_ptr& input : node->inputs) ids.push_back(whole_.provenance_.ids_of(input));
    operator_stage made = stage_for(*node, std::move(ids));
    made.plan.outputs.front().columns = node->columns;
    stage_identity& identity = made.plan.identity;
    identity.logic = node->logic;
    identity.conditions = whole_.provenance_.conditions_of(node);
    // A join remembers which rows have met its condition.
    if (identity.state != 0) identity.state = stable_hash(identity.state, identity.conditions);
    if (identity.state != 0 && rule_ != 0) identity.state = stable_hash(identity.state, rule_);
    return made;
  }

  /// Adds QUERY.PART, or QUERY.PART2 and so on if that is taken.
  stream_id add_stage(operator_stage made, std::vector<stream_id> inputs) {
    stage_plan& plan = made.plan;
    const std::size_t use = ++uses_of_part_[made.part];
    // The instances of a source have shared the rows out already.
    const bool keyed = plan.spread == distribution::keyed && !plan.keys.front().empty() &&
                       !instance_behind(whole_.stages_, inputs.front().stage);
    has_keyed_stage_ = has_keyed_stage_ || keyed;
    // An operator states its cost for a row of its own input.
    double share = inputs.empty() ? 1 : 0;
    for (const stream_id input : inputs) share = std::max(share, whole_.share_of(input));
    plan.cost *= share;
    const stage_id id = whole_.stages_.add(
        {.name = query_.name + "." + std::string(made.part) + (use == 1 ? "" : std::to_string(use)),
         .inputs = std::move(inputs),
         .plan = std::move(plan),
         .instances = keyed ? query_.instances : 1,
         .only_if_read = true});
    const auto& outputs = whole_.stages_.at(id).plan.outputs;
    for (std::uint32_t i = 1; i < outputs.size(); ++i) {
      if (outputs[i].name == "rejected") rejected_.push_back({id, i});
    }
    return {id, 0};
  }

  lowering& whole_;
  const plan_part& query_;
  std::map<node_ptr, stream_id> streams_;
  std::map<std::string_view, std::size_t> uses_of_part_;
  std::vector<stream_id> rejected_;
  bool has_keyed_stage_ = false;
  /// While the stages of one rule of a set are added: what keeps their state from another rule.
  std::uint64_t rule_ = 0;
};

lowering::lowering(graph& stages, std::function<void(const diagnostic&)> warn)
    : stages_(stages), warn_(std::move(warn)) {}

void lowering::add(const plan_part& part) {
  const plan_node& last = *part.results.back().node;
  CEP_ASSERT(part.results.back().by_time != nullptr);
  if (const auto* source = last.as<source_op>()) return add_source(*source);
  if (last.as<registered_op>() != nullptr) return add_registered(part.name, last);
  add_query(part);
}

void lowering::add_source(const source_op& op) {
  const graph& source = *op.stages;
  const std::size_t first = stages_.stages().size();
  const auto renumber = [&](stream_id& id) {
    id.stage = static_cast<stage_id>(first + static_cast<std::size_t>(id.stage));
  };
  for (graph_stage each : source.stages()) {
    std::ranges::for_each(each.inputs, renumber);
    if (op.keeps_time && each.plan.identity.role == stage_role::watermarker) keep_time(each.plan);
    stages_.add(std::move(each));
  }
  for (const std::string& name : source.stream_names()) {
    named_stream stream = *source.find_stream(name);
    renumber(stream.id);
    if (stream.arrival_order) renumber(*stream.arrival_order);
    stages_.name_stream(name, stream);
  }
}

void lowering::add_registered(const std::string& name, const plan_node& node) {
  const registered_op& op = *node.as<registered_op>();
  graph_stage added{.name = name, .plan = op.plan, .instances = op.instances};
  for (const node_ptr& scan : node.inputs) {
    stream_id input = scanned(*scan->as<scan_op>());
    if (!op.takes_any_type && plain_schema(scan->columns) != scan->columns) {
      std::string part = name + ".plain";
      if (!added.inputs.empty()) part += std::to_string(added.inputs.size() + 1);
      input = {stages_.add({part, {input}, plan_plain_types(scan->columns)})};
    }
    added.inputs.push_back(input);
  }
  named_stream stream{{stages_.add(std::move(added)), 0}, node.facts.timed, node.facts.finite};
  if (!op.plan.outputs.empty()) stages_.name_stream(name, stream);
  for (const output_plan& output : op.plan.outputs) {
    stages_.name_stream(name + "." + output.name, stream);
    ++stream.id.output;
  }
}

void lowering::add_query(const plan_part& query) {
  query_stages added(*this, query);
  // What a sink reads comes first, so that its stages have the plain names and their rejected rows
  // are not offered twice.
  for (const plan_result& each : query.results) added.stream_of(each.node);
  stages_.name_stream(query.name + ".rejected",
                      {added.add_rejected(), false, query.results.back().node->facts.finite});
  for (const plan_result& each : query.results) {
    const row_facts& facts = each.node->facts;
    named_stream stream{added.stream_of(each.by_time), facts.timed, facts.finite};
    if (each.node != each.by_time) stream.arrival_order = added.stream_of(each.node);
    stages_.name_stream(each.name, stream);
    provenance_.name_stream(each.name, each.node);
  }
  if (query.asks_for_instances && !added.has_keyed_stage() && warn_) {
    warn_({"no step of this query has keys, so each runs as one instance",
           *query.asks_for_instances});
  }
}

stream_id lowering::scanned(const scan_op& scan) const {
  const named_stream* stream = stages_.find_stream(scan.stream);
  CEP_ASSERT(stream != nullptr);
  return scan.order == reading_order::by_time ? stream->id
                                              : stream->arrival_order.value_or(stream->id);
}

double lowering::share_of(stream_id stream) {
  const auto known = [&](stream_id id) {
    return shares_[static_cast<std::size_t>(id.stage)][id.output];
  };
  while (shares_.size() < stages_.stages().size()) {
    const auto id = static_cast<stage_id>(shares_.size());
    const graph_stage& maker = stages_.at(id);
    std::vector<double> outputs(maker.plan.outputs.size(), 1);
    for (std::uint32_t i = 0; i < outputs.size() && !maker.inputs.empty(); ++i) {
      outputs[i] = passes_rows_on(stages_, {id, i}) ? known(maker.inputs.front()) : summary_share;
    }
    shares_.push_back(std::move(outputs));
  }
  return known(stream);
}

}  // namespace cep
