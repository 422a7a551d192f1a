#include "libcep/migration/source_backlog.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/waiting_rows.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/source/added_columns.hpp"
#include "libcep/operators/source/event_times.hpp"
#include "libcep/operators/source/replay_state.hpp"

namespace cep {
namespace {

watermarker_output output_for(bool by_time) { return by_time ? sorted_rows : arrived_rows; }

/// A copy of these rows, in this order and with these times.
batch rearranged(const batch& rows, const std::vector<row_index>& order, buffer<timestamp> times) {
  std::vector<column> columns;
  columns.reserve(rows.columns().size());
  for (const column& each : rows.columns()) columns.push_back(take(each, order));
  buffer<std::uint64_t> ties;
  for (const row_index row : order) ties.push_back(rows.position_at(row).tie);
  return {std::move(columns), {times.share(), ties.share()}};
}

}  // namespace

source_backlog::source_backlog(const graph_change& change, stage_id watermarker,
                               const snapshot& old)
    : change_(change),
      id_(watermarker),
      old_id_(*change.of_new(watermarker).before),
      columns_(change.after().columns({watermarker, sorted_rows})),
      has_ended_(saved_of(old, change.before().at(old_id_).name).finished) {
  for (const state_entry& entry : saved_of(old, change.before().at(old_id_).name).entries) {
    decoder in(entry.bytes);
    state_.load(in);
  }
  const schema& old_columns = change.before().columns({old_id_, sorted_rows});
  if (const auto first = first_added_column(old_columns, columns_)) {
    state_.waiting.insert_columns(*first, columns_.size() - old_columns.size());
  }
  if (has_ended_) state_.count.watermark = end_of_time;
  for (const bool by_time : {false, true}) load(by_time, old);
  if (!was_flowing(true)) state_.waiting = {};
  for (const bool by_time : {false, true}) seed(by_time);
  // They would be an odd few by the time that something reads them again.
  if (change.after().at(id_).wanted[sorted_rows].empty()) state_.waiting = {};
}

void source_backlog::load(bool by_time, const snapshot& old) {
  stream& own = streams_.at(by_time ? 1 : 0);
  if (change_.before().at(old_id_).wanted[output_for(by_time)].empty()) return;
  if (const auto replay = change_.before().replay_of({old_id_, by_time})) {
    const saved_stage& held = saved_of(old, change_.before().at(*replay).name);
    // One that ends before its source does has been cancelled by its readers.
    if (held.finished && !has_ended_) return;
    for (const state_entry& entry : held.entries) {
      decoder in(entry.bytes);
      for (batch& each : load_replay(in)) own.rows.push_back(std::move(each));
    }
  }
  own.was_flowing = true;
  if (!by_time) return;
  for (batch& each : state_.waiting.contents()) own.rows.push_back(std::move(each));
}

/// A replay may be far behind its source. One that begins now takes up where the other stands.
void source_backlog::seed(bool by_time) {
  if (was_flowing(by_time) || !was_flowing(!by_time)) return;
  if (!change_.after().replay_of({id_, by_time})) return;
  const batch all =
      converted(rows(!by_time), by_time, change_.after().at(id_).wanted[output_for(by_time)]);
  const stage_spec& old = change_.before().at(old_id_);
  if (by_time && old.wanted[sorted_rows].empty() && old.wanted[late_rows].empty()) {
    for (const batch& each : rows(false)) late_ += each.size();
    late_ -= all.size();
    state_.count.late += late_;
  }
  if (all.empty()) return;
  stream& own = streams_.at(by_time ? 1 : 0);
  own.rows = {all};
  const auto times = all.times();
  const auto due = static_cast<std::size_t>(
      std::ranges::upper_bound(times, state_.count.watermark) - times.begin());
  own.seed = all.slice(0, due);
  state_.waiting.add(all, all.slice(due, all.size() - due).rows());
}

batch source_backlog::converted(std::vector<batch> parts, bool by_time, const column_mask& needed) {
  for (batch& each : parts) has_gaps_ = fill_with_nulls(each, columns_, needed) || has_gaps_;
  if (parts.empty()) return {};
  const batch all = concatenate(parts);
  return by_time ? by_event_time(all) : by_arrival(all);
}

/// In order of arrival, a row has the watermark as its time, so a late one lies below that.
batch source_backlog::by_event_time(const batch& rows) const {
  const auto timed =
      std::ranges::find_if(columns_, [](const field& each) { return each.time.has_value(); });
  decoder::expect(timed != columns_.end());
  const column& values = rows.column_at(static_cast<std::size_t>(timed - columns_.begin()));
  decoder::expect(values.present());
  const shared_span<timestamp> times = event_times(values, timed->time->unit);
  std::vector<row_index> order;
  for (const row_index row : rows.rows()) {
    const timestamp time = times[row];
    const timestamp watermark = rows.times()[row];
    // A row that the watermark did not follow was refused by `max_jump` or `max_ahead`.
    const bool was_refused =
        !has_ended_ &&
        (time > state_.count.highest || (state_.longest_delay != duration::max() &&
                                         saturating_add(time, -state_.longest_delay) > watermark));
    if (time != start_of_time && !was_refused && time >= watermark) order.push_back(row);
  }
  std::ranges::sort(order, {}, [&](row_index row) {
    return position{times[row], rows.position_at(row).tie};
  });
  buffer<timestamp> sorted;
  for (const row_index row : order) sorted.push_back(times[row]);
  return rearranged(rows, order, std::move(sorted));
}

/// Each row gets a time that the watermark might have had: none that follows lies below it.
batch source_backlog::by_arrival(const batch& rows) const {
  std::vector<row_index> order(rows.rows().begin(), rows.rows().end());
  std::ranges::sort(order, {}, [&](row_index row) { return rows.position_at(row).tie; });
  buffer<timestamp> marks(order.size());
  timestamp lowest = state_.count.watermark;
  for (std::size_t i = order.size(); i-- > 0;)
    marks[i] = lowest = std::min(lowest, rows.times()[order[i]]);
  return rearranged(rows, order, std::move(marks));
}

void source_backlog::store(migrated_state& into) const {
  const stage_spec& own = change_.after().at(id_);
  saved_stage& saved = into.saved[own.name];
  if (has_ended_) {
    saved.report.rows_late += late_;
  } else {
    state_writer out;
    state_.save(out.shared());
    saved.entries = out.finish();
  }
  for (const bool by_time : {false, true}) {
    const batch& first = streams_.at(by_time ? 1 : 0).seed;
    if (first.empty()) continue;
    state_writer out;
    save_replay(out, {first});
    into.saved[change_.after().at(*change_.after().replay_of({id_, by_time})).name] = {
        out.finish()};
  }
  if (late_ > 0) {
    into.warnings.push_back(
        fmt::format("{} that the replay of {} still held came late or had no sound time",
                    counted(late_, "row"), in_quotes(own.owner)));
  }
  if (has_gaps_) {
    into.warnings.push_back("columns that nothing read are NULL in the rows of " +
                            in_quotes(own.owner) + " that were waiting for the watermark");
  }
}

}  // namespace cep
