#include "libcep/operators/window/grouping_stage.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <typeinfo>
#include <utility>

#include "libcep/data/row_key.hpp"

namespace cep {
namespace {

template <class Row, class Part>
auto part_of_each(const buffer<Row>& rows, Part part) {
  buffer<decltype(part(rows[0]))> parts(rows.size());
  std::transform(rows.begin(), rows.end(), parts.begin(), part);
  return parts.share();
}

}  // namespace

grouping_stage::grouping_stage(const grouping& spec)
    : keys_(spec.input, spec.keys),
      states_(spec.aggregates, spec.aggregate_ids),
      input_(spec.input),
      key_columns_(spec.keys),
      result_keys_(spec.keys.size()),
      window_tick_(spec.window_tick),
      timed_(spec.timed) {
  std::iota(result_keys_.begin(), result_keys_.end(), 0);
}

void grouping_stage::on_batch(std::size_t /*input*/, const batch& rows, emitter& out) {
  rows_ = rows;
  ids_ = keys_.insert(rows, key_columns_);
  changes_.after_adding(keys_.added());
  changes_.before_change(ids_);
  time_ = std::max(time_, rows.times()[rows.rows().back()]);
  grow(keys_.id_limit());
  // A new key's rows may all lie between windows.
  retired_.insert(retired_.end(), keys_.added().begin(), keys_.added().end());
  resume(out);
}

void grouping_stage::on_time(position frontier, emitter& out) {
  time_ = std::max(time_, std::min(frontier.time, end_of_input));
  resume(out);
}

void grouping_stage::on_end(timestamp /*last*/, emitter& out) {
  time_ = end_of_time;
  resume(out);
}

bool grouping_stage::is_due(timestamp now) const {
  const std::optional<timestamp> due = next_due();
  return due && *due <= now;
}

pending_work grouping_stage::pending() const {
  return !rows_.empty() || is_due(time_) ? pending_work::ready : pending_work::none;
}

void grouping_stage::resume(emitter& out) {
  const std::size_t budget = std::max<std::size_t>(out.budget(), 1);
  while (results_.size() < budget) {
    const timestamp now = rows_.empty() ? time_ : rows_.times()[rows_.rows().front()];
    if (is_due(now)) {
      close(now, budget - results_.size());
    } else if (!rows_.empty()) {
      const std::size_t taken = take(rows_, ids_, budget - results_.size());
      rows_ = taken == rows_.size() ? batch() : rows_.slice(taken, rows_.size() - taken);
      ids_ = ids_.subspan(taken);
    } else {
      break;
    }
  }
  states_.run();
  if (!results_.empty()) out.emit(0, finish_results());
  if (rows_.empty()) erase_retired();
}

batch grouping_stage::finish_results() {
  std::vector<column> columns =
      keys_.columns(part_of_each(results_, [](const result_row& row) { return row.key; }));
  row_order order{part_of_each(results_, [](const result_row& row) { return row.place.time; }),
                  part_of_each(results_, [](const result_row& row) { return row.place.tie; })};
  if (!columns.empty()) {
    order.tie_keys = encode_keys(columns, all_rows(results_.size()), ascending(result_keys_));
  }
  if (window_tick_) {
    const validity_bitmap validity =
        timed_ ? validity_bitmap() : buffer<std::uint64_t>(results_.size() / 64 + 1, 0).share();
    const auto add_times = [&](auto time_of) {
      columns.emplace_back(data_type::timestamp, part_of_each(results_, time_of), validity);
    };
    add_times([](const result_row& row) { return row.window.start; });
    add_times([](const result_row& row) { return row.window.end; });
    add_times([tick = *window_tick_](const result_row& row) { return row.window.end - tick; });
  }
  std::vector<column> aggregates = states_.take_results();
  std::move(aggregates.begin(), aggregates.end(), std::back_inserter(columns));
  results_.clear();
  return {std::move(columns), std::move(order)};
}

void grouping_stage::erase_retired() {
  std::erase_if(retired_, [&](key_id key) { return !keys_.contains(key) || !is_idle(key); });
  keys_.erase(retired_);
  retired_.clear();
}

position grouping_stage::frontier(std::size_t /*output*/, position input) const {
  return earliest_result(rows_.empty() ? input : rows_.position_at(rows_.rows().front()));
}

void grouping_stage::save(state_writer& out) const {
  save_untracked(out);
  changes_.save_all(out);
}

void grouping_stage::save_untracked(state_writer& out) const {
  states_.save_ids(out.shared());
  if (late_) late_->save(out);
}

void grouping_stage::load(decoder& entry) {
  if (!std::exchange(has_loaded_ids_, true)) return states_.load_ids(input_, entry);
  if (late_ && late_->load(entry)) return;
  const key_id key = keys_.load(entry);
  decoder::expect(!keys_.added().empty());
  grow(keys_.id_limit());
  load_key(key, entry);
}

void grouping_stage::inherit(grouping_stage& previous) {
  CEP_ASSERT(typeid(previous) == typeid(*this) && previous.pending() == pending_work::none);
  std::swap(keys_, previous.keys_);
  if (states_.saves_as(previous.states_)) changes_.take_over(previous.changes_);
  states_.inherit(previous.states_);
  if (late_ && previous.late_) late_->inherit(*previous.late_);
  inherit_keys(previous);
}

std::size_t grouping_stage::state_bytes() const {
  return keys_.memory_bytes() + states_.memory_bytes() + own_bytes();
}

}  // namespace cep
