// How the coordinator reloads: it makes the new stages, sends a last barrier through the old ones,
// and starts a new generation from what they say there.

#include <chrono>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "actors/coordinator/coordinator.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/graph_change.hpp"

namespace cep {
namespace {

constexpr std::chrono::seconds checkpoint_after_reload_timeout{2};

std::vector<switch_point> switch_points(const wiring& actors, const snapshot& saved) {
  run_result sums;
  // By source: the rows that wait for their moment in a replay, and so go to the new graph.
  std::map<std::string_view, std::uint64_t> unplayed;
  for (const graph_stage& each : actors.stages().stages()) {
    const stage_report& counts = saved_of(saved, each.name).report;
    sums.add(each.name, each.inputs.empty(), counts);
    if (each.plan.identity.role != stage_role::replay) continue;
    std::uint64_t& most = unplayed[owner_name(each.name)];
    most = std::max(most, counts.rows_held);
  }
  std::vector<switch_point> points;
  for (const owner_report& owner : sums.reports) {
    if (!owner.is_source) continue;
    const std::uint64_t read = owner.report.rows_read;
    points.push_back({owner.name, read - std::min(read, unplayed[owner.name])});
  }
  return points;
}

std::map<stage_id, std::string> nodes_by_stage(const wiring& actors, const placement& threads) {
  std::map<stage_id, std::string> homes;
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) homes[actors.at(id).stage] = thread.node;
  }
  return homes;
}

/// A stage that is handed over at a reload holds something that cannot travel.
std::vector<diagnostic> stages_that_cannot_move(const reload_plan& changes, const deployment& old,
                                                const wiring& actors, const placement& threads) {
  const auto before = nodes_by_stage(*old.actors, old.threads);
  const auto after = nodes_by_stage(actors, threads);
  std::vector<diagnostic> problems;
  for (const stage_change& change : changes) {
    if (!is_handed_over(change) || !actors.stages().at(*change.after).plan.take_over) continue;
    if (before.at(*change.before) == after.at(*change.after)) continue;
    problems.push_back({in_quotes(change.name) + " holds a file, a socket or a clock, so a reload "
                                                 "cannot move it to another host",
                        {},
                        "leave it where it is, or restart the run"});
  }
  return problems;
}

/// Only a sink's own state says how long its file on a node was at a checkpoint. A new sink has
/// none, so going back would not cut off what it had added.
void refuse_appending_on_nodes(const reload_plan& changes, const wiring& actors,
                               const placement& threads, const std::set<std::string>& written,
                               std::vector<diagnostic>& problems) {
  const auto homes = nodes_by_stage(actors, threads);
  for (const stage_change& change : changes) {
    if (!change.after || change.keeps_state() || homes.at(*change.after).empty()) continue;
    const stage_plan& plan = actors.stages().at(*change.after).plan;
    for (const std::string& path : plan.files_written) {
      if (!plan.outputs.empty() || !written.contains(path)) continue;
      problems.push_back(
          {fmt::format("with checkpoints, the new sink {} on a node cannot add to {}, which "
                       "this run has written",
                       in_quotes(change.name), in_quotes(path)),
           {},
           "write to another file"});
    }
  }
}

}  // namespace

void coordinator::refuse_reload_if_unable() const {
  if (loss_) {
    throw run_error(
        "the run is waiting for a lost node, and cannot reload\n"
        "  to go on without that node, stop the run and start it with the new topology");
  }
  if (has_ended() || generation_->all_finished()) throw run_error("the run has ended");
  if (!goes_on()) throw run_error("the run is ending");
}

reload_report coordinator::preview(const deployment& next,
                                   const std::set<std::string>& edited_tables) const {
  refuse_reload_if_unable();
  const deployment& old = generation_->graph();
  const wiring& actors = *next.actors;
  const table_edits edits{edited_tables, generation_->finished_stages()};
  reload_plan changes =
      graph_change(specs_of(*old.actors, old.threads), specs_of(actors, next.threads), edits)
          .plan();
  for (stage_change& change : changes) {
    if (!is_handed_over(change) || next.options == old.options) continue;
    // A stage reads its options when it is made.
    const stage_plan& plan = actors.stages().at(*change.after).plan;
    if (!plan.take_over && !plan.inherit) change.transfer = state_transfer::encoded;
  }
  std::vector<diagnostic> problems = stages_that_cannot_move(changes, old, actors, next.threads);
  if (old.options.checkpointed) {
    refuse_appending_on_nodes(changes, actors, next.threads, files_written_, problems);
  }
  for (auto& why : starved_stages(changes, *old.actors, actors, edits.finished)) {
    problems.push_back({std::move(why), {}, "give the source a new name to read it again"});
  }
  if (!problems.empty()) throw user_error(std::move(problems));
  std::vector<std::string> warnings = reload_warnings(changes, *old.actors, actors);
  return {.changes = std::move(changes), .warnings = std::move(warnings)};
}

void coordinator::on(events::reload event) { queued_reloads_.push_back(std::move(event)); }

void coordinator::refuse_queued_reloads() {
  while (!queued_reloads_.empty()) begin_reload();
}

/// Or refuses it.
void coordinator::begin_reload() {
  events::reload asked = std::move(queued_reloads_.front());
  queued_reloads_.pop_front();
  reload_report report;
  try {
    report = preview(asked.graph, asked.edited_tables);
  } catch (const std::exception&) {
    commands_.emplace_back(commands::answer{asked.request, std::current_exception()});
    return;
  }
  CEP_ASSERT(phase_ == phase::running);
  std::set<stage_id> unmade;
  for (const stage_change& change : report.changes) {
    if (is_handed_over(change)) unmade.insert(*change.after);
  }
  next_ = {.graph = std::move(asked.graph), .request = asked.request, .report = std::move(report)};
  prepare(std::move(unmade));
}

void coordinator::arm_switch() {
  try {
    refuse_reload_if_unable();
  } catch (const run_error&) {
    give_up_succession(std::current_exception());
    return begin_step(phase::abandoning, commands::abandon_generation{});
  }
  begin_step(phase::arming, commands::stop_at_barrier{next_->report->changes});
}

/// Some actors may have passed their last barrier, so the run cannot go on.
void coordinator::interrupt_reload(const std::string& reason) {
  if (failures_.empty()) fail("reload: " + reason);
  give_up_succession(std::make_exception_ptr(run_error(reason)));
  begin_step(phase::abandoning, commands::abandon_generation{});
}

void coordinator::switch_generations() {
  const wiring& before = generation_->actors();
  reload_report& report = *next_->report;
  snapshot saved = combine(before, generation_->take_saved());
  report.switched_at = switch_points(before, saved);
  // What the stages that end here have counted still belongs in the closing summary.
  for (const stage_change& each : report.changes) {
    if (!each.before || each.keeps_state()) continue;
    const graph_stage& gone = before.stages().at(*each.before);
    departed_.add(gone.name, gone.inputs.empty(), saved_of(saved, gone.name).report);
  }
  migrated_state moved = migrate(std::move(saved), report.changes, before, *next_->graph.actors);
  for (const auto& [name, rows] : moved.dropped) {
    departed_.add(name, false, {.rows_dropped = rows});
    if (rows == 0 || !next_->graph.options.strict) continue;
    return interrupt_reload(
        fmt::format("it would drop {} that waited in {}", counted(rows, "row"), in_quotes(name)));
  }
  report.warnings.insert(report.warnings.end(), moved.warnings.begin(), moved.warnings.end());
  begin_step(phase::loading, commands::load_generation{report.changes, std::move(moved.saved)});
}

void coordinator::conclude_reload() {
  ++reloads_;
  held_answers_.push_back({*next_->request, nullptr, *std::move(next_->report)});
  if (!takes_checkpoints()) return release_answers();
  is_checkpoint_due_ = true;
  commands_.emplace_back(
      commands::set_timer{timer_kind::reload_answer, checkpoint_after_reload_timeout});
}

void coordinator::release_answers() {
  for (commands::answer& each : std::exchange(held_answers_, {})) {
    commands_.emplace_back(std::move(each));
  }
}

}  // namespace cep
