#include "libcep/flow/inbox.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/deferred.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// The batches by which one instance of a source may lead another. That is more than can be on its
/// way, or each would overtake the other in turn, and no later merge could pause them.
std::size_t sibling_lead(const engine_options& options) {
  const engine_options usual;
  return 4 * std::max(options.credits, usual.credits) *
         std::max<std::size_t>(usual.batch_rows / options.batch_rows, 1);
}

batch owned_rows(const batch& rows, const std::vector<std::size_t>& key_columns,
                 std::uint32_t instance, std::uint32_t instances) {
  const buffer<partition_key> keys = partition_keys(rows, key_columns);
  buffer<row_index> owned;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (owner_of(keys[i], instances) == instance) owned.push_back(rows.rows()[i]);
  }
  return rows.select(owned.share());
}

}  // namespace

inbox::inbox(const wiring& actors, actor_id self, const engine_options& options, transport& post,
             const saved_stage& saved)
    : actors_(actors),
      self_(self),
      stage_(actors.stage_of(self)),
      options_(options),
      post_(post),
      merge_(stage_.inputs.size()),
      floor_(saved.time),
      rows_behind_(actors.at(self).instance == 0 ? saved.rows_behind : 0) {
  // Restored rows were sent before any that are still to come, so their lanes come first.
  for (const waiting_rows& rows : saved.waiting) restore(rows);
  for (const channel_id id : actors.at(self).incoming) {
    links_.push_back({id, merge_.add_lane(rules_for(actors.at(id).input))});
  }
  open_channels_ = links_.size();
}

lane_rules inbox::rules_for(std::uint32_t input) const {
  if (stage_.plan.spread != distribution::single) return {input, 0, false};
  const stream_id stream = stage_.inputs[input];
  // A union that gives its inputs' ties as its own knows that they can be compared.
  const bool are_comparable = stage_.plan.identity.role == stage_role::union_all &&
                              stage_.plan.outputs[0].ties == tie_source::own;
  if (are_comparable) return {input, 0, false};
  const auto origin = actors_.tie_origin(stream);
  std::uint32_t rank = origin ? 0 : input;
  while (rank < input && actors_.tie_origin(stage_.inputs[rank]) != origin) ++rank;
  return {input, rank, actors_.stages().at(stream.stage).plan.spread == distribution::any};
}

void inbox::restore(const waiting_rows& saved) {
  const std::size_t lane = merge_.add_lane(rules_for(saved.input));
  const bool shared_out =
      stage_.plan.spread == distribution::keyed && !is_broadcast(stage_.plan, saved.input);
  for (const batch& rows : saved.batches) {
    merge_.push(lane, shared_out ? owned_rows(rows, stage_.plan.keys[saved.input],
                                              actors_.at(self_).instance, stage_.instances)
                                 : rows);
  }
  merge_.close(lane);
}

void inbox::release(release_extent extent) {
  const timestamp now = frontier().time;
  // Rows with no time may be waiting for the rest of a look-up table.
  if (extent == release_extent::current_time && now == start_of_time) return;
  released_ = true;
  for (std::size_t lane = 0; lane < merge_.lanes(); ++lane) {
    if (extent == release_extent::all) {
      merge_.close(lane);
    } else {
      merge_.advance(lane, {saturating_add(now, duration(1))});
    }
  }
}

void inbox::save(saved_stage& out) const {
  out.rows_behind = rows_behind_;
  for (std::size_t lane = 0; lane < merge_.lanes(); ++lane) {
    const auto& batches = merge_.waiting(lane);
    const std::uint32_t input = merge_.rules(lane).input;
    const bool is_copy = actors_.at(self_).instance > 0 && is_broadcast(stage_.plan, input);
    if (batches.empty() || is_copy) continue;
    out.waiting.push_back({input});
    for (const batch& rows : batches) out.waiting.back().batches.push_back(convert_deferred(rows));
  }
}

void inbox::describe(actor_status& status) const {
  status.rows_in = rows_taken_;
  status.queued_bytes = merge_.waiting_bytes();
  for (std::size_t lane = 0; lane < merge_.lanes(); ++lane) {
    for (const batch& rows : merge_.waiting(lane)) status.queued_rows += rows.size();
  }
  const auto lowest = merge_.lowest_lane();
  for (const link& from : links_) {
    if (from.lane == lowest) status.slowest_input = actors_.at(actors_.at(from.id).from).name;
  }
}

void inbox::receive(delivery arrived) {
  if (cancelled_) return;
  // An actor's incoming channels are numbered consecutively.
  accept(links_.at(index_of(arrived.channel) - index_of(links_.front().id)),
         std::move(arrived.signal));
}

void inbox::accept(link& from, stream_signal signal) {
  // A stage that fails as it ends may send a halt behind its end, and nothing else may follow one.
  if (!from.open) return CEP_ASSERT(std::holds_alternative<halt_signal>(signal));
  if (from.barrier) {
    from.behind_barrier.push_back(std::move(signal));
  } else if (auto* rows = std::get_if<rows_signal>(&signal)) {
    accept_rows(from, std::move(*rows));
  } else if (const auto* barrier = std::get_if<barrier_signal>(&signal)) {
    from.barrier = barrier->id;
  } else {
    from.open = false;
    --open_channels_;
    if (const auto* end = std::get_if<end_signal>(&signal)) {
      merge_.close(from.lane);
      end_ = {std::max(end_.frontier, end->frontier), std::max(end_.last, end->last)};
    } else {
      halted_ = true;
    }
  }
}

void inbox::accept_rows(link& from, rows_signal arrived) {
  batch& rows = arrived.rows;
  if (!rows.empty()) {
    ++from.uncredited;
    CEP_ASSERT(from.uncredited <= options_.credits);
    CEP_ASSERT(rows.position_at(rows.rows().front()) >= from.frontier);
    const auto is_behind = [&](row_index row) { return rows.times()[row] < floor_; };
    if (is_behind(rows.rows().front())) {
      const auto behind = static_cast<std::size_t>(
          std::count_if(rows.rows().begin(), rows.rows().end(), is_behind));
      rows_behind_ += behind;
      rows = rows.slice(behind, rows.size() - behind);
      if (rows.empty()) return_credit(from, 1);
    }
  }
  CEP_ASSERT(arrived.frontier >= from.frontier);
  from.frontier = arrived.frontier;
  merge_.push(from.lane, std::move(rows));
  merge_.advance(from.lane, arrived.frontier);
}

bool inbox::take(merged_rows& out, bool in_order) {
  if (!merge_.take(out, in_order)) return false;
  for (const batch& rows : out.inputs) rows_taken_ += rows.size();
  // Credit goes back in bundles, to save messages, except where it tells who is least busy.
  const std::size_t bundle =
      stage_.plan.spread == distribution::any ? 1 : (options_.credits + 1) / 2;
  for (link& from : links_) {
    const std::size_t waiting = merge_.waiting(from.lane).size();
    if (from.uncredited >= waiting + bundle) return_credit(from, from.uncredited - waiting);
  }
  return true;
}

void inbox::return_credit(link& from, std::size_t batches) {
  CEP_ASSERT(batches <= from.uncredited);
  from.uncredited -= batches;
  if (batches == 0 || !from.open) return;
  post_.post(actors_.at(from.id).from, credit{from.id, static_cast<std::uint32_t>(batches)});
}

position inbox::frontier() const {
  if (released_) return {};
  return merge_.frontier().value_or(position{end_.frontier.time});
}

void inbox::starve() {
  if (merge_.waiting_bytes() == 0) return vote({});
  // Instances that take turns do not form a diamond: the one that is awaited already has its batch.
  // Holding back the others' credit is what keeps them from running ahead of it.
  if (stage_.inputs.size() == 1 && merge_.rules(0).takes_turns && !halted_) return;
  const std::size_t awaited = *merge_.lowest_lane();
  if (merge_.waiting_bytes() > options_.max_buffer_bytes) {
    const stream_id slow = stage_.inputs[merge_.rules(awaited).input];
    throw run_error("over " + std::to_string(options_.max_buffer_bytes) +
                    " bytes of rows are waiting for the input " +
                    in_quotes(actors_.stages().at(slow.stage).name) +
                    " to catch up; engine.max_buffer_bytes sets the limit");
  }
  for (link& from : links_) {
    if (!merge_.waiting(from.lane).empty()) return_credit(from, from.uncredited);
  }
  pace_sources(awaited);
}

const std::vector<actor_id>& inbox::sources_of(std::size_t lane) const {
  return actors_.sources_of(stage_.inputs[merge_.rules(lane).input].stage);
}

void inbox::pace_sources(std::size_t awaited_lane) {
  const auto& awaited = sources_of(awaited_lane);
  std::map<actor_id, pace> votes;
  for (const link& from : links_) {
    const std::size_t waiting = merge_.waiting(from.lane).size();
    if (waiting <= options_.credits) continue;
    for (const actor_id source : sources_of(from.lane)) {
      if (std::binary_search(awaited.begin(), awaited.end(), source)) continue;
      const bool is_sibling =
          owner_name(actors_.at(source).name) == owner_name(actors_.at(awaited.front()).name);
      if (!is_sibling || waiting > sibling_lead(options_)) votes[source] = pace::ahead;
    }
  }
  // Whoever pauses a source also names those that it waits for, so some source always runs.
  if (!votes.empty()) {
    for (const actor_id source : awaited) votes[source] = pace::awaited;
  }
  vote(std::move(votes));
}

void inbox::vote(std::map<actor_id, pace> votes) {
  for (const auto& earlier : votes_) {
    if (!votes.contains(earlier.first)) post_.post(earlier.first, pace_vote{self_, pace::free});
  }
  for (const auto& [source, choice] : votes) {
    const auto earlier = votes_.find(source);
    if (earlier == votes_.end() || earlier->second != choice) {
      post_.post(source, pace_vote{self_, choice});
    }
  }
  votes_ = std::move(votes);
}

std::optional<barrier_id> inbox::aligned_barrier() const {
  std::optional<barrier_id> aligned;
  for (const link& from : links_) {
    if (from.open && !from.barrier) return std::nullopt;
    if (!from.barrier) continue;
    CEP_ASSERT(!aligned || aligned == from.barrier);
    aligned = from.barrier;
  }
  return aligned;
}

void inbox::pass_barrier() {
  for (link& from : links_) {
    from.barrier.reset();
    for (stream_signal& signal : std::exchange(from.behind_barrier, {})) {
      accept(from, std::move(signal));
    }
  }
}

void inbox::cancel() {
  if (std::exchange(cancelled_, true)) return;
  vote({});
  for (link& from : links_) {
    from.behind_barrier.clear();
    if (from.open) post_.post(actors_.at(from.id).from, cancellation{from.id});
  }
  merge_ = merge(0);
}

}  // namespace cep
