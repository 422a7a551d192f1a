#include "libcep/data/batch.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/column_parts.hpp"
#include "libcep/data/deferred.hpp"

namespace cep {
namespace {

shared_span<row_index> count_up(std::size_t count) {
  buffer<row_index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows.share();
}

/// One row of one of the batches that are interleaved.
struct pick {
  std::uint32_t source;
  row_index row;
};

buffer<pick> picks_of(std::span<const batch> sources, std::span<const row_run> runs) {
  buffer<pick> picks;
  std::vector<const row_index*> next(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) next[i] = sources[i].rows().data();
  for (const auto [source, count] : runs) {
    pick* to = picks.extend(count);
    for (std::size_t i = 0; i < count; ++i) to[i] = {source, next[source][i]};
    next[source] += count;
  }
  return picks;
}

/// A source that is null gives zeros.
template <class T>
shared_span<T> gather(const std::vector<const T*>& sources, const buffer<pick>& picks) {
  buffer<T> gathered(picks.size());
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const T* source = sources[picks[i].source];
    gathered[i] = source == nullptr ? T{} : source[picks[i].row];
  }
  return gathered.share();
}

template <class Part>
auto part_of_each(std::span<const batch> sources, Part part) {
  std::vector<decltype(part(sources[0]))> parts;
  parts.reserve(sources.size());
  for (const batch& source : sources) parts.push_back(source.empty() ? nullptr : part(source));
  return parts;
}

validity_bitmap gather_validity(const std::vector<const column*>& sources,
                                const buffer<pick>& picks) {
  const auto may_have_nulls = [](const column* each) {
    return each != nullptr && each->may_have_nulls();
  };
  if (std::ranges::none_of(sources, may_have_nulls)) return {};
  buffer<std::uint64_t> valid((picks.size() + 63) / 64, ~std::uint64_t{0});
  bool has_nulls = false;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const bool is_null = sources[picks[i].source]->is_null(picks[i].row);
    valid[i / 64] ^= std::uint64_t{is_null} << (i % 64);
    has_nulls |= is_null;
  }
  return has_nulls ? valid.share() : validity_bitmap();
}

/// Texts that lie side by side in a source are copied together.
column gather_texts(const std::vector<const column*>& sources, const buffer<pick>& picks) {
  buffer<std::uint32_t> offsets(picks.size() + 1);
  std::size_t size = offsets[0] = 0;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    size += sources[picks[i].source]->text(picks[i].row).size();
    offsets[i + 1] = static_cast<std::uint32_t>(size);
  }
  require_offsets_fit(size);
  buffer<char> bytes(size);
  for (std::size_t first = 0, end = 1; first < picks.size(); first = end++) {
    const auto [source, row] = picks[first];
    while (end < picks.size() && picks[end].source == source &&
           picks[end].row == row + (end - first))
      ++end;
    if (offsets[end] == offsets[first]) continue;
    std::memcpy(&bytes[offsets[first]], sources[source]->text(row).data(),
                offsets[end] - offsets[first]);
  }
  return {sources[picks[0].source]->type(), bytes.share(), offsets.share(),
          gather_validity(sources, picks)};
}

column gather(const std::vector<const column*>& sources, const buffer<pick>& picks) {
  const data_type type = sources[picks[0].source]->type();
  std::vector<const std::int64_t*> words(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == nullptr) continue;
    if (!sources[i]->present()) return {};
    CEP_ASSERT(sources[i]->type() == type || !has_offsets(type));
    words[i] = reinterpret_cast<const std::int64_t*>(sources[i]->bytes().data());
  }
  if (element_bytes(type) == sizeof(std::int64_t))
    return {type, gather(words, picks), gather_validity(sources, picks)};
  if (holds_bytes(type)) return gather_texts(sources, picks);
  column_builder builder(type);
  builder.reserve(picks.size());
  for (const auto [source, row] : picks) builder.append_row(*sources[source], row);
  return builder.finish();
}

}  // namespace

shared_span<row_index> all_rows(std::size_t count) {
  // Unowned, so that threads do not contend for its reference count.
  static const shared_span<row_index> table = count_up(std::size_t{1} << 16U);
  if (count > table.size()) return count_up(count);
  return {nullptr, table.first(count)};
}

batch::batch() {
  static const storage nothing;
  storage_ = {std::shared_ptr<const storage>(), &nothing};
}

batch::batch(std::vector<column> columns, row_order order)
    : storage_(store(std::move(columns), std::move(order))), rows_(all_rows(stored_rows())) {}

std::shared_ptr<const batch::storage> batch::store(std::vector<column> columns, row_order order) {
  const std::size_t rows = order.times.size();
  for (const column& each : columns) CEP_ASSERT(!each.present() || each.size() == rows);
  CEP_ASSERT(order.ties.empty() || order.ties.size() == rows);
  CEP_ASSERT(!order.tie_keys.present() || order.tie_keys.size() == rows);
  return std::make_shared<const storage>(storage{std::move(columns), std::move(order)});
}

batch batch::slice(std::size_t first, std::size_t count) const {
  CEP_ASSERT(first + count <= size());
  return {storage_, rows_.slice(first, count)};
}

batch batch::select(shared_span<row_index> rows) const {
  CEP_ASSERT(rows.empty() || rows.back() < stored_rows());
  return {storage_, std::move(rows)};
}

batch batch::with_columns(std::vector<column> columns) const {
  return {store(std::move(columns), order()), rows_};
}

batch batch::with_order(row_order order) const {
  CEP_ASSERT(order.times.size() == stored_rows());
  return {store(columns(), std::move(order)), rows_};
}

batch batch::compact() const {
  if (size() == stored_rows()) return *this;
  const auto take_part = [&]<class T>(const shared_span<T>& part) {
    buffer<T> kept(part.empty() ? 0 : size());
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = part[rows_[i]];
    return kept.share();
  };
  return {take_each(columns(), rows_),
          {take_part(order().times), take_part(order().ties), take(order().tie_keys, rows_)}};
}

std::size_t batch::memory_bytes() const {
  if (empty()) return 0;
  std::size_t stored =
      order().times.size_bytes() + order().ties.size_bytes() + order().tie_keys.memory_bytes();
  for (const column& each : columns()) stored += each.memory_bytes();
  return sizeof(batch) + (stored + columns().size() * sizeof(column)) * size() / stored_rows();
}

batch interleave(std::span<const batch> sources, std::span<const row_run> runs) {
  std::vector<batch> converted;
  if (std::ranges::any_of(sources, has_deferred)) {
    std::ranges::transform(sources, std::back_inserter(converted), convert_deferred);
    sources = converted;
  }
  const buffer<pick> picks = picks_of(sources, runs);
  if (picks.empty()) return {};
  std::vector<column> columns(sources[picks[0].source].columns().size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] =
        gather(part_of_each(sources, [&](const batch& rows) { return &rows.column_at(i); }), picks);
  }
  const auto times = [](const batch& rows) { return rows.times().data(); };
  const auto ties = [](const batch& rows) { return rows.order().ties.data(); };
  const auto tie_keys = [](const batch& rows) { return &rows.order().tie_keys; };
  return {std::move(columns),
          {gather(part_of_each(sources, times), picks), gather(part_of_each(sources, ties), picks),
           gather(part_of_each(sources, tie_keys), picks)}};
}

}  // namespace cep
