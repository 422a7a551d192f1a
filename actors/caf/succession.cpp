#include "actors/caf/succession.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "libcep/flow/runner.hpp"
#include "libcep/flow/sink_role.hpp"

namespace cep {

stage_maker::stage_maker(stage_context services, const generation_plan& plan, host_id self)
    : services_(std::move(services)),
      plan_(plan),
      actors_(*plan.graph.actors),
      kits_(actors_.actors().size()) {
  for (const thread_plan& thread : plan.graph.threads) {
    if (plan.hosts.at(thread.node) == self) own_.insert(thread.actors.begin(), thread.actors.end());
  }
}

stage_context stage_maker::context_of(actor_id id) const {
  const std::shared_ptr<stage_line>& line = kits_[index_of(id)].line;
  stage_context context = context_for(actors_, id, services_);
  context.options = plan_.graph.options;
  context.wake = [line] { line->wake(); };
  context.progress = [line](std::uint64_t done, std::uint64_t total) {
    line->done = done;
    line->total = total;
  };
  const auto& files = actors_.stage_of(id).plan.files_written;
  context.appends = std::any_of(files.begin(), files.end(), [&](const std::string& path) {
    return plan_.files_written.contains(path);
  });
  return context;
}

void stage_maker::make_one(actor_id id) {
  stage_kit& kit = kits_[index_of(id)];
  const stage_plan& plan = actors_.stage_of(id).plan;
  if (!plan.take_over) kit.line->maker = plan.make;
  kit.made = (plan.take_over ? plan.make : kit.line->maker)(context_of(id));
}

void stage_maker::make(bool sinks) {
  for (const actor_id id : own_) {
    const stage_plan& plan = actors_.stage_of(id).plan;
    if (is_sink(plan) != sinks || plan_.unmade.contains(actors_.at(id).stage)) continue;
    make_one(id);
  }
}

void stage_maker::hand_over(actor_id id, stage_kit& old, const snapshot& saved) {
  stage_kit& kit = kits_[index_of(id)];
  const graph_stage& next = actors_.stage_of(id);
  const bool has_finished = saved_of(saved, next.name).finished;
  if (!has_finished && (!old.made || (!next.plan.take_over && !saved.contains(next.name)))) {
    return make_one(id);
  }
  if (!has_finished && next.plan.inherit) {
    make_one(id);
    return next.plan.inherit(*kit.made, *old.made);
  }
  kit.line = old.line;
  if (has_finished) return;
  kit.made = next.plan.take_over ? next.plan.take_over(context_of(id), std::move(old.made))
                                 : std::move(old.made);
}

std::vector<stage_kit> stage_maker::complete(const reload_plan& changes,
                                             std::vector<stage_kit>& old_kits, const wiring* before,
                                             const snapshot& saved) && {
  std::map<std::pair<stage_id, std::uint32_t>, stage_kit*> old_kit_of;
  for (std::size_t i = 0; i < old_kits.size(); ++i) {
    old_kit_of[{before->actors()[i].stage, before->actors()[i].instance}] = &old_kits[i];
  }
  std::map<stage_id, stage_id> predecessors;
  for (const stage_change& change : changes) {
    if (is_handed_over(change)) predecessors[*change.after] = *change.before;
  }
  for (const actor_id id : own_) {
    const auto predecessor = predecessors.find(actors_.at(id).stage);
    if (predecessor == predecessors.end()) continue;
    hand_over(id, *old_kit_of.at({predecessor->second, actors_.at(id).instance}), saved);
  }
  return std::move(kits_);
}

leaving_sinks collect_leaving_sinks(std::vector<stage_kit>& old_kits, const wiring& before) {
  leaving_sinks leaving;
  for (std::size_t i = 0; i < old_kits.size(); ++i) {
    const auto id = static_cast<actor_id>(i);
    const stage_plan& plan = before.stage_of(id).plan;
    if (!old_kits[i].made || !is_sink(plan)) continue;
    leaving.stages.add(
        {before.at(id).name, {}, {.outputs = plan.outputs, .identity = {stage_role::sink}}});
    leaving.kits.push_back(std::move(old_kits[i]));
  }
  return leaving;
}

}  // namespace cep
