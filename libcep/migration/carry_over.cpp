#include "libcep/migration/carry_over.hpp"

#include <algorithm>
#include <utility>

#include "libcep/migration/catch_up.hpp"

namespace cep {
namespace {

/// The stages that are as they were, and feed only others that are.
std::set<stage_id> undisturbed_stages(const graph_change& change) {
  std::set<stage_id> undisturbed;
  const auto is_undisturbed = [&](edge each) { return undisturbed.contains(each.reader); };
  for (const stage_id id : change.after().running_backwards()) {
    const stage_change& own = change.of_new(id);
    const bool is_same = own.kind == change_kind::kept || own.kind == change_kind::moved;
    if (is_same && change.inputs_still_suit(*own.before) &&
        std::ranges::all_of(change.after().readers_of(id), is_undisturbed)) {
      undisturbed.insert(id);
    }
  }
  return undisturbed;
}

bool inputs_have_ended(const traced_graph& graph, stage_id id, const snapshot& saved) {
  return std::ranges::all_of(graph.at(id).inputs, [&](stream_id input) {
    return saved_of(saved, graph.at(input.stage).name).finished;
  });
}

/// All but the rows that are on their way. A source's own are left for catch_up to read too.
saved_stage taken_from(saved_stage& old, const stage_spec& next, change_kind kind) {
  const bool holds_a_backlog =
      next.role() == stage_role::watermarker || next.role() == stage_role::replay;
  saved_stage state{.entries = holds_a_backlog ? old.entries : std::exchange(old.entries, {}),
                    .time = old.time,
                    .rows_behind = old.rows_behind,
                    .outputs = old.outputs,
                    .numbered = old.numbered,
                    .report = old.report,
                    .finished = old.finished,
                    .logs = std::exchange(old.logs, {})};
  // A changed stage upstream may emit earlier than the old one had promised. That harms only a
  // stage that remembers how far time had got.
  if (!next.has_state() || next.can.holds_open) {
    state.time = start_of_time;
    if (kind == change_kind::changed) state.outputs.clear();
  }
  return state;
}

}  // namespace

migrated_state migrate(const graph_change& change, snapshot saved,
                       const forwarded_by_stage& forwarded, const row_mapper& map) {
  const std::set<stage_id> undisturbed = undisturbed_stages(change);
  migrated_state carried;
  for (const stage_id id : change.after().running()) {
    const stage_change& own = change.of_new(id);
    if (!own.keeps_state()) continue;
    saved_stage& old = saved.at(change.before().at(*own.before).name);
    const bool starts_afresh = old.finished && !undisturbed.contains(id) &&
                               !inputs_have_ended(change.after(), id, carried.saved);
    if (!starts_afresh) carried.saved[own.name] = taken_from(old, change.after().at(id), own.kind);
  }
  rehome_waiting_rows(change, saved, forwarded, carried);
  catch_up(change, saved, map, carried);
  return carried;
}

}  // namespace cep
