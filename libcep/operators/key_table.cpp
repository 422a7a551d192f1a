#include "libcep/operators/key_table.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include <xxhash.h>

#include "libcep/data/row_key.hpp"
#include "libcep/operators/repeated_keys.hpp"

namespace cep {
namespace {

constexpr std::uint64_t small_words = 1U << 16U;
/// How many rows ahead memory is fetched, so that the misses of a large table overlap.
constexpr std::size_t rows_fetched_ahead = 16;
constexpr std::size_t cached_buckets = 1U << 14U;
constexpr std::size_t most_half_full_buckets = 1U << 21U;
/// A sort takes some 60 bytes for each key, so more than twice this many are sorted range by range.
constexpr std::size_t keys_in_sorted_range = 1U << 18U;

// The tag of short text is its bytes, with its length in the top byte. That of longer text is a
// hash with the top bit set.
constexpr std::size_t longest_in_tag = 7;
constexpr unsigned length_shift = 56;
constexpr std::uint64_t hashed_bit = std::uint64_t{1} << 63U;

/// `readable` bytes may be read at the text's start.
inline std::uint64_t tag_of(std::string_view text, std::size_t readable) {
  if (text.size() > longest_in_tag) return XXH3_64bits(text.data(), text.size()) | hashed_bit;
  std::uint64_t bytes = 0;
  if (readable >= sizeof(bytes)) {
    std::memcpy(&bytes, text.data(), sizeof(bytes));
    bytes &= (std::uint64_t{1} << (8 * text.size())) - 1;
  } else if (!text.empty()) {
    std::memcpy(&bytes, text.data(), text.size());
  }
  return bytes | (text.size() << length_shift);
}

/// While it fits in the cache a table is kept very sparse, since a collision is a wrong branch.
/// One that is far too large for that is filled to three quarters, since a miss costs much more.
std::size_t buckets_for(std::size_t keys) {
  return std::max({std::size_t{16}, std::min(8 * keys, cached_buckets),
                   std::min(2 * keys, most_half_full_buckets), keys + keys / 3});
}

std::vector<std::size_t> first_indexes(std::size_t count) {
  std::vector<std::size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

}  // namespace

key_table::key_table(const schema& columns, std::span<const std::size_t> key_columns) {
  for (const std::size_t index : key_columns) {
    CEP_ASSERT(columns[index].type != data_type::map);
    types_.push_back(columns[index].type);
  }
  if (types_.empty()) layout_ = layout::no_columns;
  if (types_.size() == 1) layout_ = holds_bytes(types_[0]) ? layout::text : layout::word;
  resize_buckets(buckets_for(0));
}

std::size_t key_table::home_of(std::uint64_t tag) const {
  return ((tag ^ (tag >> 32U)) * 0x9E3779B97F4A7C15) >> shift_;
}

std::size_t key_table::allocated_for(key_id id) const {
  constexpr std::size_t granule = 16;
  const std::size_t room = bytes_[id].capacity();
  return room > inlined_bytes ? (room + granule - 1) / granule * granule : 0;
}

bool key_table::is_small(std::uint64_t tag) const {
  return layout_ == layout::word && tag < small_words;
}

template <bool Insert>
inline key_id key_table::probe(form held_as, std::uint64_t tag, std::string_view bytes) {
  for (std::size_t at = home_of(tag);; at = (at + 1) & (buckets_.size() - 1)) {
    const bucket& entry = buckets_[at];
    if (entry.id == no_key) return Insert ? add(held_as, tag, bytes) : no_key;
    if (entry.tag == tag && (held_as == form::tag || bytes_of(entry.id) == bytes)) return entry.id;
  }
}

template <bool Insert>
inline key_id key_table::look_up_word(std::uint64_t word) {
  if (word >= small_words) return probe<Insert>(form::tag, word, {});
  if (word < small_.size() && small_[word] != no_key) return small_[word];
  return Insert ? add(form::tag, word) : no_key;
}

template <bool Insert>
key_id key_table::look_up_null() {
  return Insert && null_id_ == no_key ? add(form::null, 0) : null_id_;
}

template <bool Insert, class Word>
void key_table::look_up_words(const column& keys, std::span<const row_index> rows, Word word_at) {
  const auto tag_at = [&](std::size_t i) { return static_cast<std::uint64_t>(word_at(rows[i])); };
  const bool nullable = keys.may_have_nulls();
  key_id* const found = found_.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<const key_id> known = nullable ? std::span<const key_id>() : small_;
    while (tag_at(i) < known.size() && known[tag_at(i)] != no_key) {
      found[i] = known[tag_at(i)];
      if (++i == rows.size()) return;
    }
    if (buckets_.size() > cached_buckets && i + rows_fetched_ahead < rows.size()) {
      __builtin_prefetch(&buckets_[home_of(tag_at(i + rows_fetched_ahead))]);
    }
    found[i] = nullable && keys.is_null(rows[i]) ? look_up_null<Insert>()
                                                 : look_up_word<Insert>(tag_at(i));
  }
}

template <bool Insert>
void key_table::look_up_texts(const column& keys, std::span<const row_index> rows) {
  row_tags_.resize(rows.size());
  std::uint64_t* const tags = row_tags_.data();
  const char* const bytes = keys.bytes().data();
  const std::size_t stored = keys.bytes().size();
  const std::uint32_t* const offsets = keys.offsets().data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t start = offsets[rows[i]];
    tags[i] = tag_of({bytes + start, offsets[rows[i] + 1] - start}, stored - start);
  }
  const bool nullable = keys.may_have_nulls();
  key_id* const found = found_.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (buckets_.size() > cached_buckets && i + rows_fetched_ahead < rows.size()) {
      __builtin_prefetch(&buckets_[home_of(tags[i + rows_fetched_ahead])]);
    }
    if (nullable && keys.is_null(rows[i])) {
      found[i] = look_up_null<Insert>();
    } else if ((tags[i] & hashed_bit) == 0) {
      found[i] = probe<Insert>(form::tag, tags[i], {});
    } else {
      found[i] = probe<Insert>(form::bytes, tags[i], keys.text(rows[i]));
    }
  }
}

template <bool Insert>
std::span<const key_id> key_table::look_up(const batch& rows,
                                           std::span<const std::size_t> key_columns) {
  found_.resize(rows.size());
  if (rows.empty()) return {};
  if (layout_ == layout::no_columns) {
    std::fill(found_.begin(), found_.end(), look_up_null<Insert>());
  } else if (layout_ == layout::composite) {
    const auto repeats = find_repeated_keys(rows, key_columns);
    const auto sought = repeats ? std::span<const row_index>(repeats->firsts)
                                : std::span<const row_index>(rows.rows());
    look_up_texts<Insert>(encode_keys(rows.columns(), sought, ascending(key_columns)),
                          all_rows(sought.size()));
    for (std::size_t i = repeats ? rows.size() : 0; i-- > 0;)
      found_[i] = found_[repeats->places[i]];
  } else if (const column& keys = rows.column_at(key_columns[0]); layout_ == layout::text) {
    look_up_texts<Insert>(keys, rows.rows());
  } else {
    with_key_words(keys, [&](auto word_at) { look_up_words<Insert>(keys, rows.rows(), word_at); });
  }
  return {found_.data(), found_.size()};
}

std::span<const key_id> key_table::insert(const batch& rows,
                                          std::span<const std::size_t> key_columns) {
  added_.clear();
  return look_up<true>(rows, key_columns);
}

std::span<const key_id> key_table::find(const batch& rows,
                                        std::span<const std::size_t> key_columns) {
  return look_up<false>(rows, key_columns);
}

key_id key_table::add(form held_as, std::uint64_t tag, std::string_view bytes) {
  auto id = static_cast<key_id>(tags_.size());
  if (free_.empty()) {
    forms_.push_back(held_as);
    tags_.push_back(tag);
  } else {
    id = free_.back();
    free_.pop_back();
    forms_[id] = held_as;
    tags_[id] = tag;
  }
  added_.push_back(id);
  if (held_as == form::bytes) {
    if (id >= bytes_.size()) bytes_.resize(tags_.size());
    bytes_[id].assign(bytes.begin(), bytes.end());
    long_bytes_ += allocated_for(id);
  }
  if (held_as == form::null) {
    null_id_ = id;
  } else if (is_small(tag)) {
    if (tag >= small_.size()) small_.resize(std::bit_ceil(tag + 1), no_key);
    small_[tag] = id;
  } else {
    if (buckets_for(++hashed_) > buckets_.size()) resize_buckets(buckets_for(hashed_));
    place({tag, id});
  }
  return id;
}

void key_table::place(bucket entry) {
  std::size_t at = home_of(entry.tag);
  while (buckets_[at].id != no_key) at = (at + 1) & (buckets_.size() - 1);
  buckets_[at] = entry;
}

void key_table::resize_buckets(std::size_t count) {
  large_array<bucket> empty;
  empty.resize(std::bit_ceil(count));
  const auto old = std::exchange(buckets_, std::move(empty));
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(buckets_.size()));
  for (const bucket& entry : old) {
    if (entry.id != no_key) place(entry);
  }
}

/// Moves later entries back into the hole, so that no look-up has to step over erased keys.
void key_table::vacate(key_id id) {
  const std::size_t mask = buckets_.size() - 1;
  std::size_t hole = home_of(tags_[id]);
  while (buckets_[hole].id != id) hole = (hole + 1) & mask;
  for (std::size_t at = (hole + 1) & mask; buckets_[at].id != no_key; at = (at + 1) & mask) {
    if (((at - home_of(buckets_[at].tag)) & mask) >= ((at - hole) & mask)) {
      buckets_[hole] = buckets_[at];
      hole = at;
    }
  }
  buckets_[hole] = {};
  --hashed_;
}

void key_table::erase(key_id id) {
  CEP_ASSERT(contains(id));
  if (forms_[id] == form::null) {
    null_id_ = no_key;
  } else if (is_small(tags_[id])) {
    small_[tags_[id]] = no_key;
  } else {
    vacate(id);
  }
  if (forms_[id] == form::bytes) {
    long_bytes_ -= allocated_for(id);
    key_bytes().swap(bytes_[id]);
  }
  forms_[id] = form::erased;
  free_.push_back(id);
}

void key_table::erase(std::span<const key_id> ids) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + 2 * rows_fetched_ahead < ids.size()) {
      __builtin_prefetch(&tags_[ids[i + 2 * rows_fetched_ahead]]);
      __builtin_prefetch(&buckets_[home_of(tags_[ids[i + rows_fetched_ahead]])]);
    }
    if (contains(ids[i])) erase(ids[i]);
  }
}

void key_table::clear() {
  for (const std::uint64_t tag : tags_) {
    if (tag < small_.size()) small_[tag] = no_key;
  }
  // The next keys are likely to be as many as the last, but one burst must not slow every clear.
  if (buckets_.size() > 8 * buckets_for(hashed_)) {
    buckets_.clear();
    resize_buckets(buckets_for(hashed_));
  } else if (hashed_ > 0) {
    std::fill(buckets_.begin(), buckets_.end(), bucket{});
  }
  hashed_ = 0;
  null_id_ = no_key;
  long_bytes_ = 0;
  forms_.clear();
  tags_.clear();
  bytes_.clear();
  free_.clear();
}

void key_table::end_look_ups() { buckets_ = {}; }

std::vector<key_id> key_table::ids() const {
  std::vector<key_id> used;
  used.reserve(size());
  for (key_id id = 0; id < id_limit(); ++id) {
    if (contains(id)) used.push_back(id);
  }
  return used;
}

std::string_view key_table::text_of(key_id id) const {
  if (forms_[id] == form::bytes) return bytes_of(id);
  return {reinterpret_cast<const char*>(&tags_[id]), tags_[id] >> length_shift};
}

std::vector<column> key_table::columns(std::span<const key_id> ids) const {
  if (layout_ == layout::no_columns) return {};
  std::vector<column_builder> builders;
  builders.reserve(types_.size());
  for (const data_type type : types_) builders.emplace_back(type).reserve(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + rows_fetched_ahead < ids.size())
      __builtin_prefetch(&tags_[ids[i + rows_fetched_ahead]]);
    const key_id id = ids[i];
    if (layout_ == layout::composite) {
      decode_key(text_of(id), builders);
    } else if (id == null_id_) {
      builders[0].append_null();
    } else if (layout_ == layout::text) {
      builders[0].append(text_of(id));
    } else {
      append_key_word(builders[0], static_cast<std::int64_t>(tags_[id]));
    }
  }
  std::vector<column> finished;
  finished.reserve(builders.size());
  for (column_builder& builder : builders) finished.push_back(builder.finish());
  return finished;
}

column key_table::encoded(std::span<const key_id> ids) const {
  if (layout_ != layout::composite) {
    return encode_keys(columns(ids), all_rows(ids.size()), ascending(first_indexes(types_.size())));
  }
  column_builder keys(data_type::varchar);
  for (const key_id id : ids) keys.append(text_of(id));
  return keys.finish();
}

buffer<partition_key> key_table::partitions(std::span<const key_id> ids) const {
  const batch keys(columns(ids), {buffer<timestamp>(ids.size(), start_of_time).share()});
  return partition_keys(keys, first_indexes(types_.size()));
}

void key_table::sort_at_once(std::span<key_id> ids) const {
  if (ids.size() < 2) return;
  buffer<row_index> order = sorted_order(encoded(ids));
  for (row_index& index : order) index = ids[index];
  std::ranges::copy(order, ids.begin());
}

/// Cuts at keys that are drawn from a sample, and gives where each range ends.
std::vector<std::size_t> key_table::split_into_ranges(std::vector<key_id>& ids) const {
  constexpr std::size_t samples_in_range = 64;
  constexpr std::size_t keys_at_once = 8192;
  const std::size_t ranges = std::min<std::size_t>(ids.size() / keys_in_sorted_range, UINT8_MAX);
  std::vector<key_id> sample(ranges * samples_in_range);
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = ids[i * ids.size() / sample.size()];
  sort_at_once(sample);
  const column sampled = encoded(sample);
  std::vector<std::string_view> cuts;
  for (std::size_t i = 1; i < ranges; ++i) cuts.push_back(sampled.text(i * samples_in_range));

  std::vector<std::uint8_t> range_of(ids.size());
  std::vector<std::size_t> next(ranges);
  for (std::size_t start = 0; start < ids.size(); start += keys_at_once) {
    const column keys =
        encoded(std::span(ids).subspan(start, std::min(keys_at_once, ids.size() - start)));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto range = std::ranges::upper_bound(cuts, keys.text(i)) - cuts.begin();
      ++next[range_of[start + i] = static_cast<std::uint8_t>(range)];
    }
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  std::vector<key_id> split(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) split[next[range_of[i]]++] = ids[i];
  ids = std::move(split);
  return next;
}

void key_table::sort(std::vector<key_id>& ids) const {
  if (ids.size() <= 2 * keys_in_sorted_range) return sort_at_once(ids);
  std::size_t start = 0;
  for (const std::size_t end : split_into_ranges(ids)) {
    sort_at_once(std::span(ids).subspan(start, end - start));
    start = end;
  }
}

void key_table::save(key_id id, encoder& out) const {
  out.write(forms_[id] == form::null);
  if (forms_[id] == form::null) return;
  if (layout_ == layout::word) return out.write(tags_[id]);
  out.write_text(text_of(id));
}

void key_table::save_each(state_writer& out,
                          const std::function<void(key_id, encoder&)>& save_state) const {
  const std::vector<key_id> used = ids();
  const buffer<partition_key> digests = partitions(used);
  for (std::size_t i = 0; i < used.size(); ++i) {
    encoder& entry = out.keyed(digests[i]);
    save(used[i], entry);
    save_state(used[i], entry);
  }
}

key_id key_table::load(decoder& in) {
  added_.clear();
  const bool null = in.read<bool>();
  decoder::expect(layout_ != (null ? layout::composite : layout::no_columns));
  if (null) return look_up_null<true>();
  if (layout_ == layout::word) return look_up_word<true>(in.read<std::uint64_t>());
  const std::string_view text = in.read_text();
  const form held_as = text.size() > longest_in_tag ? form::bytes : form::tag;
  return probe<true>(held_as, tag_of(text, text.size()), text);
}

std::size_t key_table::memory_bytes() const {
  const std::size_t each = sizeof(form) + sizeof(std::uint64_t);
  const std::size_t in_use =
      size() * (each + (bytes_.empty() ? 0 : sizeof(key_bytes))) + hashed_ * 3 * sizeof(bucket);
  const std::size_t held = id_limit() * each + bytes_.memory_bytes() + free_.memory_bytes() +
                           buckets_.memory_bytes() + small_.size() * sizeof(key_id);
  return counted_bytes(in_use, held) + long_bytes_;
}

}  // namespace cep
