#include "libcep/flow/route.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "libcep/data/partition_key.hpp"

namespace cep {
namespace {

bool costs_credit(const stream_signal& signal) {
  const auto* rows = std::get_if<rows_signal>(&signal);
  return rows != nullptr && !rows->rows.empty();
}

/// As a source's rows are, until one is left out.
bool is_numbered_from(std::uint64_t first, const batch& rows) {
  const row_order& order = rows.order();
  if (rows.empty() || order.ties.empty() || order.tie_keys.present() || !rows.is_contiguous())
    return false;
  const auto ties = order.ties.subspan(rows.rows().front(), rows.size());
  if (ties.front() != first) return false;
  std::uint64_t differences = 0;
  for (const std::uint64_t tie : ties) differences |= tie ^ first++;
  return differences == 0;
}

}  // namespace

void route::backlog::add(stream_signal signal) {
  auto* rows = std::get_if<rows_signal>(&signal);
  if (rows != nullptr) {
    frontier_ = rows->frontier = std::max(frontier_, rows->frontier);
    const bool after_bare_frontier = !signals.empty() && !costs_credit(signals.back()) &&
                                     std::holds_alternative<rows_signal>(signals.back());
    if (after_bare_frontier) signals.pop_back();
  }
  signals.push_back(std::move(signal));
}

void route::backlog::advance(position frontier) {
  if (frontier <= frontier_) return;
  frontier_ = frontier;
  if (auto* rows = signals.empty() ? nullptr : std::get_if<rows_signal>(&signals.back())) {
    rows->frontier = frontier;
  } else {
    signals.emplace_back(rows_signal{{}, frontier});
  }
}

route::route(const wiring& actors, const std::vector<channel_id>& channels,
             const engine_options& options, const snapshot& saved)
    : reader_(&actors.stage_of(actors.at(channels.front()).to)),
      output_(actors.at(channels.front()).output),
      input_(actors.at(channels.front()).input),
      batch_rows_(options.batch_rows),
      most_credits_(options.credits) {
  for (const channel_id id : channels) links_.push_back({id, actors.at(id).to, options.credits});
  const saved_stage& reader = saved_of(saved, reader_->name);
  if (input_ < reader.numbered.size()) numbered_ = reader.numbered[input_];
  for (const seen_rows& seen : reader.seen) {
    if (seen.input == input_) seen_ = seen;
  }
}

void route::save(std::vector<numbered_input>& out) const {
  if (numbered_ == 0 && seen_.ties.empty()) return;
  out.push_back({reader_->name, input_, numbered_, seen_});
}

template <class Action>
void route::for_each_backlog(Action action) {
  if (reader_->plan.spread == distribution::any) return action(undealt_);
  for (link& to : links_) action(to.unsent);
}

void route::add_rows(const batch& rows) {
  CEP_ASSERT(!has_ended_);
  if (cancelled()) return;
  const stage_plan& plan = reader_->plan;
  batch sent = seen_.ties.empty() ? rows : without_seen(rows);
  if (plan.spread != distribution::single) sent = number(sent);
  if (plan.spread == distribution::keyed && links_.size() > 1 && !is_broadcast(plan, input_)) {
    return partition(sent);
  }
  for_each_backlog([&](backlog& to) { add_in_pieces(to, sent); });
}

void route::advance(position frontier) {
  if (!seen_.ties.empty() && frontier.time > seen_.until) seen_ = {};
  if (reader_->plan.spread != distribution::single) {
    frontier.tie = (std::uint64_t{input_} << tie_input_shift) + numbered_;
  }
  for_each_backlog([&](backlog& to) { to.advance(frontier); });
}

void route::add_signal(const stream_signal& signal) {
  if (!std::holds_alternative<barrier_signal>(signal)) {
    has_ended_ = true;
    seen_ = {};
  }
  for_each_backlog([&](backlog& to) { to.add(signal); });
}

batch route::without_seen(const batch& rows) const {
  buffer<row_index> unseen;
  for (const row_index row : rows.rows()) {
    if (!std::ranges::binary_search(seen_.ties, rows.position_at(row).tie)) unseen.push_back(row);
  }
  return rows.select(unseen.share());
}

batch route::number(const batch& rows) {
  std::uint64_t next = (std::uint64_t{input_} << tie_input_shift) + numbered_;
  numbered_ += rows.size();
  if (is_numbered_from(next, rows)) return rows;
  buffer<std::uint64_t> ties(rows.stored_rows());
  if (rows.size() == rows.stored_rows()) {
    std::iota(ties.begin(), ties.end(), next);
  } else {
    for (const row_index row : rows.rows()) ties[row] = next++;
  }
  return rows.with_order({rows.order().times, ties.share()});
}

void route::add_in_pieces(backlog& to, const batch& rows) const {
  for (std::size_t first = 0; first < rows.size(); first += batch_rows_) {
    const std::size_t end = std::min(first + batch_rows_, rows.size());
    position frontier = rows.position_at(rows.rows()[std::min(end, rows.size() - 1)]);
    // Numbered rows never share a tie, which lets the instances that get none of them go ahead.
    if (end == rows.size() && reader_->plan.spread != distribution::single) ++frontier.tie;
    to.add(rows_signal{rows.slice(first, end - first), frontier});
  }
}

/// A counting sort of the row indexes by owner; each instance gets a selection and no copy.
void route::partition(const batch& rows) {
  const auto instances = static_cast<std::uint32_t>(links_.size());
  buffer<partition_key> keys = partition_keys(rows, reader_->plan.keys[input_]);
  // Each key is replaced by its owner. For a power of two, that needs no division.
  if (std::has_single_bit(instances)) {
    for (partition_key& key : keys)
      key = partition_key{static_cast<std::uint32_t>(key) & (instances - 1)};
  } else {
    for (partition_key& key : keys) key = partition_key{owner_of(key, instances)};
  }
  std::vector<std::uint32_t> ends(instances + 1);
  for (const partition_key owner : keys) ++ends[index_of(owner) + 1];
  for (std::uint32_t i = 1; i < instances; ++i) ends[i + 1] += ends[i];
  buffer<row_index> sorted(keys.size());
  const row_index* selected = rows.rows().data();
  for (std::size_t i = 0; i < keys.size(); ++i) sorted[ends[index_of(keys[i])]++] = selected[i];
  const shared_span<row_index> shared = sorted.share();
  for (std::uint32_t i = 0, first = 0; i < instances; first = ends[i++]) {
    if (ends[i] == first) continue;
    add_in_pieces(links_[i].unsent, rows.select(shared.slice(first, ends[i] - first)));
  }
}

route::link* route::least_busy() {
  link* best = nullptr;
  for (std::size_t step = 1; step <= links_.size(); ++step) {
    link& candidate = links_[(last_dealt_ + step) % links_.size()];
    if (candidate.credits > (best == nullptr ? 0 : best->credits)) best = &candidate;
  }
  if (best != nullptr) last_dealt_ = static_cast<std::size_t>(best - links_.data());
  return best;
}

void route::deal(transport& post) {
  for (auto& signals = undealt_.signals; !signals.empty(); signals.pop_front()) {
    const auto* rows = std::get_if<rows_signal>(&signals.front());
    if (costs_credit(signals.front())) {
      link* chosen = least_busy();
      if (chosen == nullptr) return;
      chosen->unsent.add(*rows);
      send(*chosen, post);
    }
    for (link& to : links_) {
      rows != nullptr ? to.unsent.advance(rows->frontier) : to.unsent.add(signals.front());
    }
  }
}

void route::send(link& to, transport& post) {
  auto& signals = to.unsent.signals;
  if (to.cancelled) signals.clear();
  for (; !signals.empty(); signals.pop_front()) {
    if (costs_credit(signals.front())) {
      if (to.credits == 0) return;
      --to.credits;
    }
    post.post(to.to, delivery{to.id, std::move(signals.front())});
  }
}

void route::flush(transport& post) {
  if (cancelled()) undealt_.signals.clear();
  deal(post);
  for (link& to : links_) send(to, post);
}

bool route::backed_up() const {
  return !undealt_.signals.empty() || std::any_of(links_.begin(), links_.end(), [](const link& to) {
    return !to.unsent.signals.empty();
  });
}

void route::add_credit(std::uint32_t instance, std::uint32_t batches) {
  link& from = links_.at(instance);
  if (from.cancelled) return;
  from.credits += batches;
  CEP_ASSERT(from.credits <= most_credits_);
}

void route::cancel(std::uint32_t instance) {
  links_.at(instance).cancelled = true;
  links_.at(instance).credits = 0;
}

bool route::cancelled() const {
  return std::all_of(links_.begin(), links_.end(), [](const link& to) { return to.cancelled; });
}

}  // namespace cep
