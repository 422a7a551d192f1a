#include "libcep/operators/look_ahead.hpp"

#include <algorithm>
#include <utility>

#include "libcep/state/batch_encoding.hpp"

namespace cep {

look_ahead_stage::look_ahead_stage(const schema& input, std::vector<std::size_t> partition,
                                   column_ids ids, column_mask needed, const stage_context& context)
    : keys_(input, partition),
      loader_(input, std::move(ids), std::move(needed), context),
      partition_(std::move(partition)) {}

void look_ahead_stage::on_batch(std::size_t /*input*/, const batch& rows, emitter& out) {
  take_up_loaded();
  hold(rows.compact());
  release_known(rows.times()[rows.rows().back()], false, out);
}

void look_ahead_stage::on_time(position frontier, emitter& out) {
  take_up_loaded();
  release_known(frontier.time, false, out);
}

void look_ahead_stage::on_end(timestamp /*last*/, emitter& out) {
  take_up_loaded();
  release_known(end_of_time, true, out);
}

std::size_t look_ahead_stage::state_bytes() const {
  return bytes_ + keys_.memory_bytes() + chains_.capacity() * sizeof(chain);
}

look_ahead_stage::place look_ahead_stage::place_of(row_number row) const {
  const held_batch& holder =
      *std::prev(std::ranges::upper_bound(held_, row, {}, &held_batch::first));
  return {&holder.rows, static_cast<row_index>(row - holder.first)};
}

void look_ahead_stage::save_rows(state_writer& out,
                                 const std::function<void(encoder&)>& begin) const {
  std::vector<batch> parts = loaded_;
  for (const held_batch& each : held_)
    parts.push_back(each.rows.slice(each.released, each.rows.size() - each.released));
  if (parts.empty()) return;
  for (const auto& [key, rows] : split_by_partition(concatenate(parts), partition_)) {
    encoder& entry = partition_.empty() ? out.shared() : out.keyed(key);
    begin(entry);
    write_batch(entry, rows);
  }
}

position look_ahead_stage::held_frontier(position input) const {
  for (const batch& each : loaded_) input = std::min(input, each.position_at(each.rows().front()));
  if (held_.empty()) return input;
  const held_batch& front = held_.front();
  return std::min(input, front.rows.position_at(static_cast<row_index>(front.released)));
}

std::size_t look_ahead_stage::size_of(const batch& rows) {
  return rows.memory_bytes() + rows.size() * sizeof(held_row);
}

void look_ahead_stage::take_up_loaded() {
  if (loaded_.empty()) return;
  const batch all = concatenate(std::exchange(loaded_, {}));
  hold(take(all, rows_ordered_by(all, [&](row_index row) { return all.position_at(row); })));
}

void look_ahead_stage::hold(batch rows) {
  const row_number first = first_held_ + rows_.size();
  const std::span<const key_id> ids = keys_.insert(rows, partition_);
  chains_.resize(keys_.id_limit());
  grow(keys_.id_limit());
  for (const key_id id : ids) {
    const row_number number = first_held_ + rows_.size();
    on_held(id, number);
    chain& own = chains_[id];
    if (own.length++ > 0) rows_[own.last - first_held_].next = number;
    own.last = number;
    rows_.push_back({id});
  }
  bytes_ += size_of(rows);
  held_.push_back({std::move(rows), first});
}

void look_ahead_stage::release_known(timestamp now, bool has_ended, emitter& out) {
  while (!held_.empty()) {
    held_batch& front = held_.front();
    const std::size_t start = front.released;
    for (; front.released < front.rows.size(); ++front.released) {
      const key_id key = rows_.front().key;
      const place first{&front.rows, static_cast<row_index>(front.released)};
      if (!has_ended && !is_known(key, first, now)) break;
      add_value(key, first_held_, first);
      --chains_[key].length;
      ++first_held_;
      rows_.pop_front();
    }
    if (front.released > start) {
      const batch rows = front.rows.slice(start, front.released - start).compact();
      release(with_more_columns(rows, {take_values()}));
    }
    if (front.released < front.rows.size()) break;
    bytes_ -= size_of(front.rows);
    held_.pop_front();
  }
  forget_keys(now);
  resume(out);
}

}  // namespace cep
