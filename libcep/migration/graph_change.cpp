#include "libcep/migration/graph_change.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/order_switch.hpp"
#include "libcep/migration/rule_changes.hpp"

namespace cep {
namespace {

std::string describe_threads(const stage_spec& spec) {
  std::set<std::string> names;
  for (const thread_plan& thread : spec.threads) {
    names.insert(thread.name + (thread.node.empty() ? "" : "@" + thread.node));
  }
  const std::string count = spec.instances > 1 ? std::to_string(spec.instances) + " on " : "";
  return count + absl::StrJoin(names, "+");
}

bool have_same_threads(const stage_spec& old, const stage_spec& next) {
  const auto place = [](const thread_plan& thread) {
    return std::tie(thread.name, thread.core, thread.node);
  };
  return std::ranges::equal(old.threads, next.threads, {}, place, place);
}

bool have_same_hosts(const stage_spec& old, const stage_spec& next) {
  return std::ranges::equal(old.threads, next.threads, {}, &thread_plan::node, &thread_plan::node);
}

void compare_kept(stage_change& change, const stage_spec& old, const stage_spec& next) {
  const bool is_same = old.identity.logic == next.identity.logic && old.owner == next.owner;
  change.kind = is_same ? change_kind::kept : change_kind::changed;
  if (have_same_threads(old, next)) return;
  if (is_same) change.kind = change_kind::moved;
  change.detail = describe_threads(old) + " -> " + describe_threads(next);
}

}  // namespace

graph_change::graph_change(graph_spec old_specs, graph_spec new_specs, const table_edits& edits)
    : before_(std::move(old_specs)), after_(std::move(new_specs)) {
  stage_matches matches = match_stages(before_, after_);
  for (const stage_id stale : stages_with_stale_tables(before_, after_, matches.kept, edits)) {
    matches.replaced.insert(matches.kept.extract(stale));
  }
  list_changes(matches);
  index_changes();
  decide_on_waiting_rows();
  decide_on_transfers();
}

graph_change::graph_change(graph_spec old_specs, graph_spec new_specs, reload_plan plan)
    : before_(std::move(old_specs)), after_(std::move(new_specs)), plan_(std::move(plan)) {
  index_changes();
}

void graph_change::list_changes(const stage_matches& matches) {
  std::set<stage_id> succeeded;
  for (const stage_id id : after_.running()) {
    stage_change change{after_.at(id).name, {change_kind::added}, {}, {}, id};
    if (const auto kept = matches.kept.find(id); kept != matches.kept.end()) {
      change.before = kept->second;
      compare_kept(change, before_.at(kept->second), after_.at(id));
    } else if (const auto old = matches.replaced.find(id); old != matches.replaced.end()) {
      change.before = old->second;
      change.kind = change_kind::reset;
    }
    if (change.before) succeeded.insert(*change.before);
    plan_.push_back(std::move(change));
  }
  for (const stage_id id : before_.running()) {
    if (!succeeded.contains(id))
      plan_.push_back({before_.at(id).name, {change_kind::removed}, {}, id});
  }
  for (stage_change& change : plan_) {
    const std::string rules =
        describe_rule_changes(change.before ? &before_.at(*change.before) : nullptr,
                              change.after ? &after_.at(*change.after) : nullptr);
    change.detail += (change.detail.empty() || rules.empty() ? "" : "; ") + rules;
  }
}

void graph_change::index_changes() {
  old_places_.resize(before_.specs().size());
  new_places_.resize(after_.specs().size());
  for (std::size_t i = 0; i < plan_.size(); ++i) {
    if (const auto id = plan_[i].before) old_places_.at(index_of(*id)) = i;
    if (const auto id = plan_[i].after) new_places_.at(index_of(*id)) = i;
  }
}

/// An old stage that is given its waiting rows runs ahead of its slowest input. An operator at or
/// below it that goes on would then take that input's next rows for late, and a source would get
/// those of its instances in another order.
void graph_change::decide_on_waiting_rows() {
  std::set<stage_id> minds_time;
  for (const stage_id id : before_.running_backwards()) {
    stage_change& change = plan_[old_places_[index_of(id)]];
    const auto minds = [&](edge each) { return minds_time.contains(each.reader); };
    const stage_spec& old = before_.at(id);
    if ((change.keeps_state() && (accumulates(old) || old.role() == stage_role::watermarker)) ||
        std::ranges::any_of(before_.readers_of(id), minds)) {
      minds_time.insert(id);
    }
    change.keeps_waiting_rows = minds_time.contains(id) || inputs_still_suit(id);
  }
}

void graph_change::decide_on_transfers() {
  for (stage_change& change : plan_) {
    if (!change.keeps_state()) continue;
    change.transfer = can_hand_over(change) ? state_transfer::handed_over : state_transfer::encoded;
  }
  const order_switches switches = find_order_switches(*this);
  for (const stage_id id : switches.regrouped)
    plan_[old_places_[index_of(id)]].transfer = state_transfer::encoded;
  for (const stage_id watermarker : sources_to_rearrange(*this, switches)) {
    const stage_id old = *of_new(watermarker).before;
    for (const auto id :
         {std::optional(old), before_.replay_of({old, true}), before_.replay_of({old, false})}) {
      if (id) plan_[old_places_[index_of(*id)]].transfer = state_transfer::encoded;
    }
  }
}

bool graph_change::can_hand_over(const stage_change& change) const {
  const stage_spec& old = before_.at(*change.before);
  const stage_spec& next = after_.at(*change.after);
  if (next.can.holds_open) return true;
  if (!next.has_state() || !have_same_hosts(old, next)) return false;
  if (old.can.inherits && next.can.inherits) return true;
  const auto have_same_columns = [&](stream_id was, stream_id is) {
    return before_.columns(was) == after_.columns(is);
  };
  return next.can.is_reusable && old.identity.logic == next.identity.logic &&
         old.identity.parts == next.identity.parts && old.wanted == next.wanted &&
         std::ranges::equal(old.outputs, next.outputs, {}, &output_plan::columns,
                            &output_plan::columns) &&
         std::ranges::equal(old.inputs, next.inputs, have_same_columns);
}

std::optional<edge> graph_change::successor_of(edge was) const {
  const stage_change& change = of_old(was.reader);
  if (!change.after) return std::nullopt;
  const stage_spec& old = before_.at(was.reader);
  const stage_spec& next = after_.at(*change.after);
  if (old.role() == stage_role::sink) {
    return change.keeps_state() ? input_of_sink(was, *change.after) : std::nullopt;
  }
  if (change.keeps_state() && old.has_state()) return edge{*change.after, was.input};
  // A table that is read again brings those rows again.
  if (old.spread != next.spread || (old.role() == stage_role::table_join && was.input == 0))
    return {};
  // The new stage may do anything with them, so they must be rows that it would have been sent.
  const auto is_fed_alike = [&](std::uint32_t input) {
    return input < next.inputs.size() &&
           before_.into(was).logic == after_.into({*change.after, input}).logic;
  };
  if (is_stateless(old)) {
    const bool is_same = old.identity.logic == next.identity.logic && is_fed_alike(was.input);
    return is_same ? std::optional(edge{*change.after, was.input}) : std::nullopt;
  }
  if (is_fed_alike(was.input)) return edge{*change.after, was.input};
  const std::uint32_t other = was.input ^ 1U;
  const bool is_swapped = old.role() == stage_role::join && is_fed_alike(other);
  return is_swapped ? std::optional(edge{*change.after, other}) : std::nullopt;
}

/// The input of the same query or source, and failing that one with the same columns.
std::optional<edge> graph_change::input_of_sink(edge was, stage_id sink) const {
  const stream_id old = before_.stream_into(was);
  const std::vector<stream_id>& inputs = after_.at(sink).inputs;
  const auto rank_of = [&](stream_id next) {
    return std::tuple(before_.at(old.stage).owner == after_.at(next.stage).owner,
                      before_.columns(old) == after_.columns(next),
                      before_.of(old).logic == after_.of(next).logic, old.output == next.output);
  };
  const bool is_in_place =
      was.input < inputs.size() && rank_of(inputs[was.input]) == std::tuple(true, true, true, true);
  if (is_in_place) return edge{sink, was.input};
  const auto best = std::ranges::max_element(inputs, {}, rank_of);
  if (!std::get<0>(rank_of(*best)) && !std::get<1>(rank_of(*best))) return std::nullopt;
  return edge{sink, static_cast<std::uint32_t>(best - inputs.begin())};
}

bool graph_change::inputs_still_suit(stage_id old) const {
  for (std::uint32_t input = 0; input < before_.at(old).inputs.size(); ++input) {
    const auto next = successor_of({old, input});
    if (!next || !rows_still_suit(before_, {old, input}, after_, *next)) return false;
  }
  return true;
}

std::vector<std::string> starved_stages(const graph_change& change,
                                        const std::set<std::string>& finished) {
  const traced_graph& after = change.after();
  const auto had_finished = [&](stage_id old) {
    return finished.contains(change.before().at(old).name);
  };
  // A replay that is new takes the rows that the other one of its source still holds.
  const auto is_seeded = [&](stage_id id) {
    const auto own =
        after.at(id).role() == stage_role::replay ? after.as_source({id}) : std::nullopt;
    if (!own || !change.of_new(own->watermarker).keeps_state()) return false;
    const auto other =
        change.before().replay_of({*change.of_new(own->watermarker).before, !own->is_by_time});
    return other && !had_finished(*other);
  };
  // A source has ended only when all of its instances have.
  std::set<std::string_view> still_read;
  for (const stage_id id : change.before().running()) {
    const stage_spec& old = change.before().at(id);
    if (old.inputs.empty() && !had_finished(id)) still_read.insert(old.owner);
  }
  // For each stage that will get no more rows, the source that they came from.
  std::map<stage_id, std::string_view> dry;
  std::vector<std::string> problems;
  for (const stage_id id : after.running()) {
    const stage_spec& next = after.at(id);
    const auto is_dry = [&](stream_id input) { return dry.contains(input.stage); };
    const auto first_dry = std::ranges::find_if(next.inputs, is_dry);
    const bool is_new = !change.of_new(id).keeps_state();
    if (is_new && is_seeded(id)) continue;
    if (next.inputs.empty() && next.can.holds_open && still_read.contains(next.owner)) continue;
    if (is_new && first_dry != next.inputs.end() && next.has_state()) {
      problems.push_back("the source " + in_quotes(dry.at(first_dry->stage)) +
                         " has been read to its end, so " + in_quotes(next.name) +
                         ", which starts afresh, would see none of its rows");
    } else if (std::ranges::all_of(next.inputs, is_dry) &&
               (is_new ? !next.inputs.empty() : had_finished(*change.of_new(id).before))) {
      dry[id] = next.inputs.empty() ? next.owner : dry.at(first_dry->stage);
    }
  }
  return problems;
}

}  // namespace cep
