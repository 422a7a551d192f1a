#include "libcep/flow/outbox.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/deferred.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string describe(position place) {
  return "time " + std::to_string(to_nanos(place.time)) + " ns, tie " + std::to_string(place.tie);
}

/// A stage may give the same columns to all its outputs. One that is deferred for another output's
/// sake is not wanted of this one, whose readers may not know what it is.
batch without_stray_deferred(const batch& rows, const column_mask& deferrable) {
  std::vector<column> columns = rows.columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].deferred() != nullptr && (deferrable.empty() || !deferrable[i])) columns[i] = {};
  }
  return rows.with_columns(std::move(columns));
}

}  // namespace

outbox::outbox(const wiring& actors, actor_id self, const engine_options& options, transport& post,
               const snapshot& saved)
    : actors_(actors), post_(post), budget_(options.batch_rows) {
  const auto& plans = actors.stage_of(self).plan.outputs;
  const auto& ends = saved_of(saved, actors.stage_of(self).name).outputs;
  const std::vector<column_mask> deferrable = actors.deferrable(actors.at(self).stage);
  for (std::uint32_t output = 0; output < plans.size(); ++output) {
    const bool has_ties = actors.tie_origin({actors.at(self).stage, output}).has_value();
    outputs_.push_back({&plans[output],
                        has_ties,
                        {},
                        output < ends.size() ? ends[output] : end_signal(),
                        deferrable[output]});
  }
  std::map<std::pair<stage_id, std::uint32_t>, std::vector<channel_id>> by_reader;
  for (const channel_id id : actors.at(self).outgoing) {
    by_reader[{actors.at(actors.at(id).to).stage, actors.at(id).input}].push_back(id);
  }
  routes_.reserve(by_reader.size());
  for (const auto& each : by_reader) {
    for (const channel_id id : each.second) route_of_[id] = routes_.size();
    routes_.emplace_back(actors, each.second, options, saved);
  }
}

void outbox::check_columns(const output_plan& plan, const batch& rows) {
  if (rows.columns().size() != plan.columns.size()) {
    throw run_error("a batch has " + std::to_string(rows.columns().size()) +
                    " columns, and output " + in_quotes(plan.name) + " has " +
                    std::to_string(plan.columns.size()));
  }
  for (std::size_t i = 0; i < plan.columns.size(); ++i) {
    const column& given = rows.column_at(i);
    if (!given.present() || given.type() == plan.columns[i].type) continue;
    throw run_error("column " + in_quotes(plan.columns[i].name) + " of output " +
                    in_quotes(plan.name) + " was given " + std::string(to_string(given.type())) +
                    ", not " + std::string(to_string(plan.columns[i].type)));
  }
}

void outbox::emit(std::size_t output, batch rows) {
  if (rows.empty()) return;
  CEP_ASSERT(output < outputs_.size());
  output_state& state = outputs_[output];
  check_columns(*state.plan, rows);
  if (has_deferred(rows)) rows = without_stray_deferred(rows, state.deferrable);
  if (!state.has_ties && (!rows.order().ties.empty() || rows.order().tie_keys.present())) {
    rows = rows.with_order({rows.order().times});
  }
  const position first = rows.position_at(rows.rows().front());
  const position last = rows.position_at(rows.rows().back());
  if (first < state.promised || last < first) {
    throw run_error("output " + in_quotes(state.plan->name) + " is out of order: a row at " +
                    describe(std::min(first, last)) + " follows a row or frontier at " +
                    describe(std::max(first, state.promised)));
  }
  for (route& to : routes_) {
    if (to.output() == output) to.add_rows(rows);
  }
  post_.on_emitted(output, rows);
  rows_emitted_ += rows.size();
  state.end.last = std::max(state.end.last, last.time);
  promise(output, last);
}

void outbox::promise(std::size_t output, position frontier) {
  output_state& state = outputs_[output];
  state.promised = frontier;
  state.end.frontier = std::max(state.end.frontier, frontier);
  for (route& to : routes_) {
    if (to.output() == output) to.advance(frontier);
  }
}

void outbox::advance(const stage& producer, position input) {
  for (std::size_t output = 0; output < outputs_.size(); ++output) {
    const output_state& state = outputs_[output];
    const bool inherits = state.plan->ties == tie_source::inherited;
    position frontier = producer.frontier(output, {input.time, inherits ? input.tie : 0});
    if (!state.has_ties) frontier.tie = 0;
    if (frontier > state.promised) promise(output, frontier);
  }
}

void outbox::send_barrier(barrier_id id) {
  for (route& to : routes_) to.add_signal(barrier_signal{id});
}

void outbox::send_end(timestamp last) {
  for (output_state& state : outputs_) state.end.last = std::max(state.end.last, last);
  for (route& to : routes_) to.add_signal(outputs_[to.output()].end);
}

void outbox::send_halt() {
  for (route& to : routes_) to.add_signal(halt_signal{});
}

bool outbox::flush() {
  for (route& to : routes_) to.flush(post_);
  return !backed_up();
}

bool outbox::backed_up() const {
  return std::any_of(routes_.begin(), routes_.end(),
                     [](const route& to) { return to.backed_up(); });
}

void outbox::receive(const credit& granted) {
  routes_[route_of_.at(granted.channel)].add_credit(
      actors_.at(actors_.at(granted.channel).to).instance, granted.batches);
}

void outbox::receive(const cancellation& cancelled) {
  routes_[route_of_.at(cancelled.channel)].cancel(
      actors_.at(actors_.at(cancelled.channel).to).instance);
}

bool outbox::unwanted() const {
  return !routes_.empty() && std::all_of(routes_.begin(), routes_.end(),
                                         [](const route& to) { return to.cancelled(); });
}

void outbox::save(saved_actor& out) const {
  for (const output_state& state : outputs_) out.own.outputs.push_back(state.end);
  for (const route& to : routes_) to.save(out.numbered);
}

timestamp outbox::highest_frontier() const {
  timestamp highest = start_of_time;
  for (const output_state& state : outputs_) highest = std::max(highest, state.promised.time);
  return highest;
}

}  // namespace cep
