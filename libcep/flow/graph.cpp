#include "libcep/flow/graph.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// Passes its input on. Rows are numbered by the actor that shares them out, so the rows of several
/// instances have to meet in one actor before they can be shared out again.
class gather final : public stage {
 public:
  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    out.emit(0, rows);
  }
};

stage_plan plan_gather(const schema& columns) {
  return {.outputs = {{"rows", columns, tie_source::inherited}},
          .make = [](const stage_context&) { return std::make_unique<gather>(); },
          .reads = [](std::size_t, const std::vector<column_mask>& wanted) { return wanted[0]; },
          .description = "put the rows of several instances in order",
          .cost = 1,
          .identity = {stage_role::stateless}};
}

void check_spread(const graph_stage& added) {
  const stage_plan& plan = added.plan;
  const auto refuse = [&](const std::string& why) {
    throw user_error("stage " + in_quotes(added.name) + " " + why);
  };
  const auto any_output = [&](tie_source ties) {
    return std::any_of(plan.outputs.begin(), plan.outputs.end(),
                       [&](const output_plan& output) { return output.ties == ties; });
  };
  if (added.instances == 0) refuse("needs at least one instance");
  if (plan.spread == distribution::single) {
    if (added.instances > 1) refuse("has no key, so it runs as one instance");
    if (added.inputs.size() != 1 && any_output(tie_source::inherited)) {
      refuse("can inherit ties only if it has exactly one input");
    }
    return;
  }
  if (added.inputs.empty() || added.inputs.size() > 16) refuse("needs from 1 to 16 inputs");
  if (any_output(tie_source::none)) {
    refuse("may run as several instances, so each output needs ties to order their rows by");
  }
  if (plan.spread == distribution::keyed && plan.keys.size() != added.inputs.size()) {
    refuse("needs a key for each input");
  }
}

}  // namespace

std::string_view owner_name(std::string_view stage_or_actor) {
  return stage_or_actor.substr(0, stage_or_actor.find('.'));
}

stage_id graph::add(graph_stage added) {
  if (ids_.contains(added.name)) throw user_error(in_quotes(added.name) + " is defined twice");
  check_spread(added);
  for (std::size_t i = 0; i < added.inputs.size(); ++i) {
    stream_id& input = added.inputs[i];
    CEP_ASSERT(static_cast<std::size_t>(input.stage) < stages_.size());
    CEP_ASSERT(input.output < at(input.stage).plan.outputs.size());
    // This goes by what the stages are and not by their numbers of instances, so that the graph,
    // and with it the saved state, has one shape on every placement.
    if (added.plan.spread != distribution::single &&
        at(input.stage).plan.spread != distribution::single) {
      input = gathered(input, added.name + ".gather" + (i == 0 ? "" : std::to_string(i + 1)));
    }
  }
  const auto id = static_cast<stage_id>(stages_.size());
  ids_.emplace(added.name, id);
  stages_.push_back(std::move(added));
  return id;
}

stream_id graph::gathered(stream_id input, const std::string& name) {
  return {add({name, {input}, plan_gather(columns(input)), 1, true})};
}

void graph::name_stream(const std::string& name, named_stream stream) {
  if (!streams_.emplace(name, stream).second) {
    throw user_error(in_quotes(name) + " is defined twice");
  }
}

const named_stream* graph::find_stream(std::string_view name) const {
  if (const auto exact = streams_.find(name); exact != streams_.end()) return &exact->second;
  for (const auto& [known, stream] : streams_) {
    if (absl::EqualsIgnoreCase(known, {name.data(), name.size()})) return &stream;
  }
  return nullptr;
}

std::vector<std::string> graph::stream_names() const {
  std::vector<std::string> names;
  names.reserve(streams_.size());
  for (const auto& each : streams_) names.push_back(each.first);
  return names;
}

}  // namespace cep
