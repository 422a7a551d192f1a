#include "libcep/flow/snapshot.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "libcep/flow/run_result.hpp"

namespace cep {
namespace {

void add_instance(saved_stage& all, saved_stage instance) {
  for (state_entry& entry : instance.entries) {
    if (entry.key) all.entries.push_back(std::move(entry));
  }
  std::move(instance.waiting.begin(), instance.waiting.end(), std::back_inserter(all.waiting));
  std::move(instance.logs.begin(), instance.logs.end(), std::back_inserter(all.logs));
  all.time = std::max(all.time, instance.time);
  all.rows_behind += instance.rows_behind;
  for (std::size_t i = 0; i < all.outputs.size(); ++i) {
    all.outputs[i].frontier = std::max(all.outputs[i].frontier, instance.outputs[i].frontier);
    all.outputs[i].last = std::max(all.outputs[i].last, instance.outputs[i].last);
  }
  add_report(all.report, instance.report);
  // Only cancellation finishes some instances before a barrier and not others, and then nothing
  // wants the output of any.
  all.finished = all.finished || instance.finished;
}

}  // namespace

snapshot combine(const wiring& actors, std::vector<saved_actor> saved) {
  CEP_ASSERT(saved.size() == actors.actors().size());
  snapshot whole;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    const wired_actor& actor = actors.actors()[i];
    const graph_stage& described = actors.stages().at(actor.stage);
    saved_stage& all = whole[described.name];
    if (actor.instance > 0) {
      add_instance(all, std::move(saved[i].own));
    } else {
      all = std::move(saved[i].own);
      all.numbered.resize(described.inputs.size());
    }
  }
  for (const saved_actor& each : saved) {
    for (const auto& [reader, input, rows, seen] : each.numbered) {
      whole.at(reader).numbered[input] = rows;
      if (!seen.ties.empty()) whole.at(reader).seen.push_back(seen);
    }
  }
  return whole;
}

const saved_stage& saved_of(const snapshot& saved, std::string_view stage_name) {
  static const saved_stage blank;
  const auto found = saved.find(stage_name);
  return found == saved.end() ? blank : found->second;
}

}  // namespace cep
