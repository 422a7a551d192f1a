#include "libcep/operators/source/reorder_buffer.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

/// A stretch of this many rows goes out as it is, rather than being copied in with others.
constexpr std::size_t long_stretch = 256;
/// What a batch costs beyond its values, which matters when a live feed sends single rows.
constexpr std::size_t overhead_per_column = 128;

batch sorted_copy(const batch& source, std::span<const row_index> rows) {
  std::vector<std::pair<timestamp, row_index>> keys;
  keys.reserve(rows.size());
  for (const row_index row : rows) keys.emplace_back(source.times()[row], row);
  std::sort(keys.begin(), keys.end());
  buffer<row_index> order(rows.size());
  buffer<timestamp> times(rows.size());
  buffer<std::uint64_t> ties(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::tie(times[i], order[i]) = keys[i];
    ties[i] = source.order().ties[order[i]];
  }
  std::vector<column> columns;
  columns.reserve(source.columns().size());
  for (const column& each : source.columns()) columns.push_back(take(each, order));
  return {std::move(columns), {times.share(), ties.share()}};
}

std::size_t held_bytes(const batch& rows) {
  return rows.memory_bytes() + overhead_per_column * rows.columns().size();
}

}  // namespace

void reorder_buffer::add(const batch& source, const shared_span<row_index>& rows) {
  if (rows.empty()) return;
  const auto times = source.times();
  const bool is_sorted = std::is_sorted(
      rows.begin(), rows.end(), [&](row_index a, row_index b) { return times[a] < times[b]; });
  push(is_sorted ? source.select(rows) : sorted_copy(source, rows));
}

void reorder_buffer::push(batch rows) {
  bytes_ += held_bytes(rows);
  keep_or_drop(runs_.insert(runs_.end(), {std::move(rows)}));
}

void reorder_buffer::keep_or_drop(std::list<run>::iterator which) {
  if (which->taken == which->rows.size()) {
    bytes_ -= held_bytes(which->rows);
    runs_.erase(which);
    return;
  }
  heads_.push_back({which->position_of(which->taken), which});
  std::push_heap(heads_.begin(), heads_.end());
}

std::size_t reorder_buffer::run::advance(position bound, std::size_t limit) {
  const std::size_t start = taken;
  const std::size_t end = std::min(rows.size(), start + limit);
  if (position_of(end - 1) < bound) taken = end;
  while (taken < end && position_of(taken) < bound) ++taken;
  return taken - start;
}

batch reorder_buffer::take(timestamp watermark, std::size_t limit) {
  std::vector<batch> sources;
  std::vector<row_run> stretches;
  ++takes_;
  for (std::size_t taken = 0; taken < limit && has_due(watermark);) {
    std::pop_heap(heads_.begin(), heads_.end());
    head lowest = heads_.back();
    heads_.pop_back();
    run& from = *lowest.of;
    const position due{watermark, UINT64_MAX};
    const position bound = empty() ? due : std::min(due, first());
    const std::size_t long_end = from.taken + long_stretch;
    if (taken > 0 && long_end <= from.rows.size() && from.position_of(long_end - 1) < bound) {
      keep_or_drop(lowest.of);
      break;
    }
    if (std::exchange(from.last_take, takes_) != takes_) {
      from.source = static_cast<std::uint32_t>(sources.size());
      sources.push_back(from.rest());
    }
    const std::size_t count = from.advance(bound, limit - taken);
    stretches.push_back({from.source, static_cast<std::uint32_t>(count)});
    taken += count;
    keep_or_drop(lowest.of);
    if (stretches.size() == 1 && count >= long_stretch) break;
  }
  return stretches.size() == 1 ? sources[0].slice(0, stretches[0].count)
                               : interleave(sources, stretches);
}

std::size_t reorder_buffer::fill_absent(std::size_t index, data_type type) {
  std::size_t filled = 0;
  for (run& each : runs_) {
    if (each.rows.column_at(index).present()) continue;
    std::vector<column> columns = each.rows.columns();
    columns[index] = null_column(type, each.rows.stored_rows());
    bytes_ -= held_bytes(each.rows);
    each.rows = each.rows.with_columns(std::move(columns));
    bytes_ += held_bytes(each.rows);
    filled += each.rows.size() - each.taken;
  }
  return filled;
}

void reorder_buffer::insert_columns(std::size_t index, std::size_t count) {
  for (run& each : runs_) {
    std::vector<column> columns = each.rows.columns();
    decoder::expect(index <= columns.size());
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(index), count, column());
    bytes_ -= held_bytes(each.rows);
    each.rows = each.rows.with_columns(std::move(columns));
    bytes_ += held_bytes(each.rows);
  }
}

std::vector<batch> reorder_buffer::contents() const {
  std::vector<batch> all;
  all.reserve(runs_.size());
  for (const run& each : runs_) all.push_back(each.rest());
  return all;
}

void reorder_buffer::save(encoder& out) const { write_list(out, contents(), write_batch); }

void reorder_buffer::load(decoder& in) {
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const batch rows = read_batch(in);
    decoder::expect(!rows.empty());
    push(rows);
  }
}

}  // namespace cep
