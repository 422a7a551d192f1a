#include "libcep/migration/reload_plan.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/stale_tables.hpp"

namespace cep {
namespace {

constexpr std::array<std::string_view, 6> change_names = {"kept",  "changed", "moved",
                                                          "reset", "added",   "removed"};

/// For each stage that runs, the thread of each of its instances.
using stage_threads = std::map<stage_id, std::vector<const thread_plan*>>;

stage_threads threads_by_stage(const wiring& actors, const placement& threads) {
  stage_threads found;
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) {
      auto& instances = found[actors.at(id).stage];
      instances.resize(actors.stage_of(id).instances);
      instances[actors.at(id).instance] = &thread;
    }
  }
  return found;
}

std::string describe(const std::vector<const thread_plan*>& instances) {
  std::set<std::string> names;
  for (const thread_plan* thread : instances) {
    names.insert(thread->name + (thread->node.empty() ? "" : "@" + thread->node));
  }
  const std::string count = instances.size() > 1 ? std::to_string(instances.size()) + " on " : "";
  return count + absl::StrJoin(names, "+");
}

bool same_threads(const std::vector<const thread_plan*>& before,
                  const std::vector<const thread_plan*>& after) {
  return std::equal(before.begin(), before.end(), after.begin(), after.end(),
                    [](const thread_plan* left, const thread_plan* right) {
                      return std::tie(left->name, left->core, left->node) ==
                             std::tie(right->name, right->core, right->node);
                    });
}

bool can_succeed(const graph_stage& old, const graph_stage& next) {
  return owner_name(old.name) == owner_name(next.name) &&
         old.plan.definition == next.plan.definition && old.plan.spread == next.plan.spread &&
         static_cast<bool>(old.plan.take_over) == static_cast<bool>(next.plan.take_over) &&
         (!next.plan.definition.empty() || old.name == next.name);
}

class planner {
 public:
  planner(const wiring& before, stage_threads threads_before, const wiring& after,
          stage_threads threads_after)
      : before_(before),
        after_(after),
        threads_before_(std::move(threads_before)),
        threads_after_(std::move(threads_after)) {}

  reload_plan plan() && {
    for (const auto& each : threads_before_) {
      unmatched_[owner_name(before_.stages().at(each.first).name)].push_back(each.first);
    }
    for (const auto& each : threads_after_) {
      plan_.push_back(
          {after_.stages().at(each.first).name, {change_kind::added}, {}, {}, each.first});
    }
    // Among stages of one definition, those that also describe themselves alike pair up first.
    match(change_kind::kept, [](const graph_stage& old, const graph_stage& next) {
      return can_succeed(old, next) && old.plan.description == next.plan.description;
    });
    match(change_kind::changed, can_succeed);
    match_renamed_sinks();
    match(change_kind::reset,
          [](const graph_stage& old, const graph_stage& next) { return old.name == next.name; });
    reset_stale_tables();
    for (stage_change& change : plan_) refine(change);
    for (const auto& owner : unmatched_) {
      for (const stage_id id : owner.second) {
        plan_.push_back({before_.stages().at(id).name, {change_kind::removed}, {}, id});
      }
    }
    return std::move(plan_);
  }

 private:
  template <class Suits>
  void match(change_kind kind, const Suits& suits) {
    for (stage_change& change : plan_) {
      if (change.before) continue;
      auto& candidates = unmatched_[owner_name(after_.stages().at(*change.after).name)];
      const auto found = std::find_if(candidates.begin(), candidates.end(), [&](stage_id id) {
        return suits(before_.stages().at(id), after_.stages().at(*change.after));
      });
      if (found == candidates.end()) continue;
      change.before = *found;
      change.kind = kind;
      candidates.erase(found);
    }
  }

  void refine(stage_change& change) const {
    if (!change.keeps_state()) return;
    const graph_stage& old = before_.stages().at(*change.before);
    const graph_stage& next = after_.stages().at(*change.after);
    change.keeps_waiting_rows = std::equal(
        old.inputs.begin(), old.inputs.end(), next.inputs.begin(), next.inputs.end(),
        [&](stream_id was, stream_id is) { return rows_still_suit(before_, was, after_, is); });
    change.transfer = next.plan.take_over ? state_transfer::handed_over : state_transfer::encoded;
    const auto& from = threads_before_.at(*change.before);
    const auto& to = threads_after_.at(*change.after);
    const auto same_node = [](const auto* left, const auto* right) {
      return left->node == right->node;
    };
    if (change.kind == change_kind::kept && change.keeps_waiting_rows &&
        next.plan.identity.role >= stage_role::stateful &&
        old.plan.identity.logic == next.plan.identity.logic &&
        before_.wanted(*change.before) == after_.wanted(*change.after) &&
        std::equal(from.begin(), from.end(), to.begin(), to.end(), same_node)) {
      change.transfer = state_transfer::handed_over;
    }
    if (same_threads(from, to)) return;
    if (change.kind == change_kind::kept) change.kind = change_kind::moved;
    change.detail = describe(from) + " -> " + describe(to);
  }

  void reset_stale_tables() {
    std::map<stage_id, stage_id> predecessors;
    for (const stage_change& change : plan_) {
      if (change.keeps_state()) predecessors[*change.after] = *change.before;
    }
    const std::set<stage_id> stale = stages_with_stale_tables(before_, after_, predecessors);
    for (stage_change& change : plan_) {
      if (change.keeps_state() && stale.contains(*change.after)) change.kind = change_kind::reset;
    }
  }

  /// Otherwise two sinks would write one file until the old one had finished.
  void match_renamed_sinks() {
    for (stage_change& change : plan_) {
      const stage_plan& next = after_.stages().at(*change.after).plan;
      if (change.before || next.files_written.empty() || !next.take_over) continue;
      for (auto& owner : unmatched_) {
        std::erase_if(owner.second, [&](stage_id id) {
          const graph_stage& old = before_.stages().at(id);
          if (!old.plan.take_over || old.plan.definition != next.definition ||
              old.plan.files_written != next.files_written) {
            return false;
          }
          change = {change.name, {change_kind::changed}, {}, id, change.after};
          return true;
        });
      }
    }
  }

  const wiring& before_;
  const wiring& after_;
  stage_threads threads_before_;
  stage_threads threads_after_;
  std::map<std::string_view, std::vector<stage_id>> unmatched_;
  reload_plan plan_;
};

/// The stages that are as they were, and feed only others that are.
std::set<stage_id> undisturbed_stages(const reload_plan& plan, const wiring& after) {
  std::set<stage_id> undisturbed;
  std::set<stage_id> feeds_a_change;
  for (std::size_t i = plan.size(); i-- > 0;) {
    const stage_change& change = plan[i];
    if (!change.after) continue;
    const bool same = change.kind == change_kind::kept || change.kind == change_kind::moved;
    if (same && change.keeps_waiting_rows && !feeds_a_change.contains(*change.after)) {
      undisturbed.insert(*change.after);
      continue;
    }
    for (const stream_id input : after.stages().at(*change.after).inputs) {
      feeds_a_change.insert(input.stage);
    }
  }
  return undisturbed;
}

bool inputs_have_ended(const graph_stage& reader, const wiring& actors, const snapshot& saved) {
  return std::all_of(reader.inputs.begin(), reader.inputs.end(), [&](stream_id input) {
    return saved_of(saved, actors.stages().at(input.stage).name).finished;
  });
}

}  // namespace

std::string_view to_string(change_kind kind) {
  return change_names[static_cast<std::size_t>(kind)];
}

reload_plan plan_reload(const wiring& before, const placement& threads_before, const wiring& after,
                        const placement& threads_after) {
  return planner(before, threads_by_stage(before, threads_before), after,
                 threads_by_stage(after, threads_after))
      .plan();
}

snapshot carry_over(snapshot saved, const reload_plan& plan, const wiring& before,
                    const wiring& after) {
  const std::set<stage_id> undisturbed = undisturbed_stages(plan, after);
  snapshot carried;
  for (const stage_change& change : plan) {
    if (!change.keeps_state()) continue;
    const graph_stage& next = after.stages().at(*change.after);
    saved_stage state = std::move(saved.at(before.stages().at(*change.before).name));
    if (state.finished && !undisturbed.contains(*change.after) &&
        !inputs_have_ended(next, after, carried)) {
      continue;
    }
    if (!change.keeps_waiting_rows) state.waiting.clear();
    // A changed stage upstream may emit earlier than the old one had promised. That harms only a
    // stage that remembers how far time had got.
    if (next.plan.definition.empty() || next.plan.take_over) {
      state.time = start_of_time;
      if (change.kind == change_kind::changed) state.outputs.clear();
    }
    carried.emplace(next.name, std::move(state));
  }
  return carried;
}

migrated_state migrate(snapshot saved, const reload_plan& plan, const wiring& before,
                       const wiring& after) {
  return {carry_over(std::move(saved), plan, before, after)};
}

std::vector<std::string> reload_warnings(const reload_plan&, const wiring&, const wiring&) {
  return {};
}

std::vector<std::string> starved_stages(const reload_plan& plan, const wiring& before,
                                        const wiring& after,
                                        const std::set<std::string>& finished) {
  // For each stage that will get no more rows, the source that they came from.
  std::map<stage_id, std::string_view> dry;
  std::vector<std::string> problems;
  for (const stage_change& change : plan) {
    if (!change.after) continue;
    const graph_stage& next = after.stages().at(*change.after);
    const auto is_dry = [&](stream_id input) { return dry.contains(input.stage); };
    const auto first_dry = std::find_if(next.inputs.begin(), next.inputs.end(), is_dry);
    const bool all_dry = std::all_of(next.inputs.begin(), next.inputs.end(), is_dry);
    const bool is_new = !change.keeps_state();
    if (is_new && first_dry != next.inputs.end() && !next.plan.definition.empty()) {
      problems.push_back("the source " + in_quotes(dry.at(first_dry->stage)) +
                         " has been read to its end, so " + in_quotes(next.name) +
                         ", which starts afresh, would see none of its rows");
    } else if (all_dry && (is_new ? !next.inputs.empty()
                                  : finished.contains(before.stages().at(*change.before).name))) {
      dry[*change.after] = next.inputs.empty() ? owner_name(next.name) : dry.at(first_dry->stage);
    }
  }
  return problems;
}

std::vector<std::string> describe(const reload_report& report) {
  std::map<change_kind, std::vector<std::string>> names;
  for (const stage_change& change : report.changes) {
    names[change.kind].push_back(change.name +
                                 (change.detail.empty() ? "" : " (" + change.detail + ")"));
  }
  std::vector<std::string> lines;
  lines.reserve(names.size() + report.switched_at.size());
  for (const auto& [kind, stages] : names) {
    lines.push_back(std::string(to_string(kind)) + ": " + absl::StrJoin(stages, ", "));
  }
  for (const auto& [source, rows] : report.switched_at) {
    lines.push_back("switched after row " + std::to_string(rows) + " of " + source);
  }
  for (const std::string& warning : report.warnings) lines.push_back("warning: " + warning);
  return lines;
}

}  // namespace cep
