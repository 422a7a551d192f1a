#include "libcep/operators/held_rows.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

template <class T>
shared_span<T> take_part(const shared_span<T>& part, std::span<const row_index> rows) {
  buffer<T> taken(part.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < taken.size(); ++i) taken[i] = part[rows[i]];
  return taken.share();
}

}  // namespace

batch concatenate(std::span<const batch> parts) {
  if (parts.size() == 1) return parts[0].compact();
  std::vector<row_run> runs;
  for (std::uint32_t i = 0; i < parts.size(); ++i) {
    runs.push_back({i, static_cast<std::uint32_t>(parts[i].size())});
  }
  return interleave(parts, runs);
}

batch take(const batch& source, std::span<const row_index> rows) {
  std::vector<column> columns;
  columns.reserve(source.columns().size());
  for (const column& each : source.columns()) columns.push_back(take(each, rows));
  const row_order& order = source.order();
  return {std::move(columns),
          {take_part(order.times, rows), take_part(order.ties, rows), take(order.tie_keys, rows)}};
}

batch with_more_columns(const batch& rows, std::vector<column> added) {
  added.insert(added.begin(), rows.columns().begin(), rows.columns().end());
  return rows.with_columns(std::move(added));
}

std::size_t count_before(const batch& rows, timestamp time) {
  const auto end = std::partition_point(rows.rows().begin(), rows.rows().end(),
                                        [&](row_index row) { return rows.times()[row] < time; });
  return static_cast<std::size_t>(end - rows.rows().begin());
}

std::vector<std::pair<partition_key, batch>> split_by_partition(const batch& rows,
                                                                std::span<const std::size_t> keys) {
  const batch all = rows.compact();
  const buffer<partition_key> digests = partition_keys(all, keys);
  const auto order = rows_ordered_by(all, [&](row_index row) { return digests[row]; });
  const batch sorted = take(all, order);
  std::vector<std::pair<partition_key, batch>> parts;
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && digests[order[end]] == digests[order[first]]) ++end;
    parts.emplace_back(digests[order[first]], sorted.slice(first, end - first));
  }
  return parts;
}

std::string null_in_held_rows(const field& missing) {
  return in_quotes(missing.name) +
         " is NULL in rows that were held from before the reload, when nothing read it";
}

held_row_loader::held_row_loader(schema input, column_ids ids, column_mask needed,
                                 const stage_context& context)
    : input_(std::move(input)),
      ids_(std::move(ids)),
      saved_ids_(ids_),
      places_(find_ids(ids_, saved_ids_)),
      read_(std::move(needed)),
      reported_(input_.size()),
      warn_(context.warn) {
  if (context.wanted.empty()) return;
  const column_mask& wanted = context.wanted[0];
  for (std::size_t i = 0; i < std::min(read_.size(), wanted.size()); ++i) {
    read_[i] = read_[i] || wanted[i];
  }
}

bool held_row_loader::load_ids(decoder& entry) {
  std::optional<column_ids> saved = read_ids(entry);
  if (!saved) return false;
  saved_ids_ = *std::move(saved);
  places_ = find_ids(ids_, saved_ids_);
  return true;
}

column held_row_loader::saved_column(const batch& rows, std::size_t index) const {
  if (!places_[index]) return {};
  const column& found = rows.columns()[*places_[index]];
  if (found.present() || !read_[index]) return found;
  // The same column under another alias may have been held.
  for (std::size_t i = 0; i < saved_ids_.size(); ++i) {
    if (saved_ids_[i] == ids_[index] && rows.columns()[i].present()) return rows.columns()[i];
  }
  return {};
}

batch held_row_loader::load(decoder& in) {
  const batch rows = read_batch(in);
  decoder::expect(!rows.empty() && rows.columns().size() == saved_ids_.size());
  std::vector<column> columns(input_.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = saved_column(rows, i);
    if (columns[i].present() || !read_[i]) continue;
    columns[i] = null_column(input_[i].type, rows.size());
    if (reported_[i]) continue;
    reported_[i] = true;
    warn_(null_in_held_rows(input_[i]));
  }
  return rows.with_columns(std::move(columns));
}

void flushing_stage::release(batch rows) {
  if (!rows.empty()) ready_.push_back(std::move(rows));
}

void flushing_stage::resume(emitter& out) {
  for (std::size_t room = std::max<std::size_t>(out.budget(), 1); room > 0 && !ready_.empty();) {
    batch& next = ready_.front();
    const std::size_t count = std::min(room, next.size());
    out.emit(0, next.slice(0, count));
    room -= count;
    next = next.slice(count, next.size() - count);
    if (next.empty()) ready_.pop_front();
  }
}

position flushing_stage::frontier(std::size_t /*output*/, position input) const {
  if (ready_.empty()) return held_frontier(input);
  return ready_.front().position_at(ready_.front().rows().front());
}

}  // namespace cep
