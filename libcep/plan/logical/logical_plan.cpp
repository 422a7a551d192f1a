#include "libcep/plan/logical/logical_plan.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep {

void logical_plan::add_source(const std::string& name, graph stages, const settings& values) {
  name_streams_of(stages);
  const auto* arrival = std::get_if<std::string>(values.find("arrival_time"));
  if (arrival != nullptr && streams_.contains(name)) streams_.at(name).arrival_time = *arrival;
  const source_op source{std::make_shared<const graph>(std::move(stages))};
  parts.push_back({name, {{name, make_node({source})}}});
}

void logical_plan::add_registered(const std::string& name, registered_op added,
                                  std::vector<node_ptr> scans) {
  row_facts facts;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    facts.timed = facts.timed && (scans[i]->facts.timed || is_broadcast(added.plan, i));
    facts.finite = facts.finite && scans[i]->facts.finite;
  }
  const std::vector<output_plan>& outputs = added.plan.outputs;
  const schema columns = outputs.empty() ? schema() : outputs.front().columns;
  if (!outputs.empty()) name_stream({name, columns, facts});
  for (const output_plan& each : outputs)
    name_stream({name + "." + each.name, each.columns, facts});
  const node_ptr node =
      make_node({std::move(added), std::move(scans), time_use::needed, facts, columns});
  parts.push_back({name, {{name, node}}});
}

void logical_plan::add_query(plan_part query) {
  name_stream({query.name + ".rejected",
               rejected_output(tie_source::none).columns,
               {.timed = false, .finite = query.results.back().node->facts.finite}});
  for (const plan_result& each : query.results) {
    const row_facts& facts = each.node->facts;
    name_stream({each.name,
                 each.node->columns,
                 {facts.timed, facts.finite, facts.timed && facts.has_arrival_order},
                 true,
                 "",
                 each.changed});
  }
  parts.push_back(std::move(query));
}

void logical_plan::name_streams_of(const graph& stages) {
  for (const std::string& name : stages.stream_names()) {
    const named_stream& stream = *stages.find_stream(name);
    name_stream({name,
                 stages.columns(stream.id),
                 {stream.timed, stream.finite, stream.arrival_order.has_value()}});
  }
}

void logical_plan::name_stream(plan_stream stream) {
  const std::string name = stream.name;
  if (!streams_.emplace(name, std::move(stream)).second) {
    throw user_error(in_quotes(name) + " is defined twice");
  }
  std::string& first =
      names_in_lower_case_.emplace(absl::AsciiStrToLower(name), name).first->second;
  first = std::min(first, name);
}

const plan_stream* logical_plan::find_stream(std::string_view name) const {
  if (const auto exact = streams_.find(name); exact != streams_.end()) return &exact->second;
  const auto other = names_in_lower_case_.find(absl::AsciiStrToLower(std::string(name)));
  return other == names_in_lower_case_.end() ? nullptr : &streams_.at(other->second);
}

std::vector<std::string> logical_plan::stream_names() const {
  std::vector<std::string> names;
  names.reserve(streams_.size());
  for (const auto& each : streams_) names.push_back(each.first);
  return names;
}

node_ptr make_scan(const plan_stream& stream, std::string written) {
  return make_node({.op = scan_op{stream.name, std::move(written)},
                    .facts = stream.facts,
                    .columns = stream.columns});
}

}  // namespace cep
