#include "libcep/operators/join/event_store.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include <xxhash.h>

#include "libcep/data/column_parts.hpp"
#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

using long_size = std::uint32_t;

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t max_stored_rows = std::size_t{1} << 30U;

std::uint64_t scramble(std::uint64_t word) {
  word *= 0x9E3779B97F4A7C15;
  return (word ^ (word >> 32U)) * 0xD6E8FEB86659FD93;
}

std::uint64_t real_key(std::uint64_t word) {
  return static_cast<std::uint64_t>(to_key_word(std::bit_cast<double>(word)));
}

std::vector<std::size_t> flagged(const column_mask& mask) {
  std::vector<std::size_t> indexes;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) indexes.push_back(i);
  }
  return indexes;
}

constexpr auto zero_byte = [](std::size_t /*index*/) { return std::uint8_t{0}; };

template <class T, class From>
void append_rows(event_ring<T>& ring, const From* from, std::span<const row_index> rows) {
  if (rows.back() - rows.front() == rows.size() - 1)
    return ring.append(rows.size(),
                       [first = from + rows.front()](std::size_t i) { return first[i]; });
  ring.append(rows.size(), [from, rows](std::size_t i) { return from[rows[i]]; });
}

template <class T>
shared_span<T> items_at(const event_ring<T>& ring, std::span<const event_id> ids) {
  buffer<T> items(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) items[i] = ring[ids[i]];
  return items.share();
}

void append_word(column_builder& out, std::uint64_t word) {
  if (out.type() == data_type::real) return out.append(std::bit_cast<double>(word));
  out.type() == data_type::boolean ? out.append(word != 0) : out.append(word);
}

}  // namespace

void stored_column::append(const column& values, std::span<const row_index> rows) {
  CEP_ASSERT(values.present() && values.type() == type_);
  // A column that is NULL in other kinds of row may have none among those that are stored.
  if (has_null_among(values, rows)) {
    may_have_nulls_ = true;
    nulls_.append(rows.size(), [&](std::size_t i) { return values.is_null(rows[i]); });
  } else {
    nulls_.append(rows.size(), zero_byte);
  }
  if (is_text_) return append_bytes(values, rows);
  if (type_ == data_type::boolean) {
    return records_->fill_last(
        rows.size(), slot_,
        [from = values.booleans().data(), rows](std::size_t i) { return from[rows[i]]; });
  }
  records_->fill_last(rows.size(), slot_, [from = values.bytes().data(), rows](std::size_t i) {
    std::uint64_t word = 0;
    std::memcpy(&word, from + word_bytes * rows[i], word_bytes);
    return word;
  });
}

void stored_column::append_bytes(const column& values, std::span<const row_index> rows) {
  const std::size_t width = element_bytes(type_);
  const std::span<const char> all = values.bytes();
  const std::uint32_t* const offsets = values.offsets().data();
  records_->fill_last(rows.size(), slot_, [=, this](std::size_t i) {
    const std::size_t start = offsets[rows[i]] * width;
    const std::size_t size = offsets[rows[i] + 1] * width - start;
    std::uint64_t word = 0;
    if (start + word_bytes <= all.size()) {
      std::memcpy(&word, all.data() + start, word_bytes);
    } else if (size > 0) {
      std::memcpy(&word, all.data() + start, size);
    }
    if (size < word_bytes)
      return (word & ((std::uint64_t{1} << 8 * size) - 1)) | (short_mark | size) << mark_shift;
    const bool fits = size == word_bytes && word >> mark_shift < long_mark;
    return fits ? word : append_long({all.data() + start, size});
  });
}

std::uint64_t stored_column::append_long(std::string_view bytes) {
  const std::uint64_t place = long_base_ + long_bytes_.size();
  const auto size = static_cast<long_size>(bytes.size());
  char* const to = long_bytes_.extend(sizeof size + size);
  std::memcpy(to, &size, sizeof size);
  std::memcpy(to + sizeof size, bytes.data(), size);
  return long_mark << mark_shift | place;
}

std::size_t stored_column::size_within(std::uint64_t word) {
  // Below the marks, the difference wraps around.
  return std::min<std::uint64_t>((word >> mark_shift) - short_mark, word_bytes);
}

std::string_view stored_column::bytes_of(const std::uint64_t& word) const {
  if (!is_long(word)) return {reinterpret_cast<const char*>(&word), size_within(word)};
  const char* const place = long_bytes_.data() + ((word ^ long_mark << mark_shift) - long_base_);
  long_size size = 0;
  std::memcpy(&size, place, sizeof size);
  return {place + sizeof size, size};
}

column stored_column::unpack(buffer<std::uint64_t> words, std::span<const event_id> ids,
                             std::span<const std::uint8_t> absent) const {
  if (absent.empty() && !may_have_nulls_ && !ids.empty()) {
    if (element_bytes(type_) == word_bytes) return {type_, words.share()};
    if (holds_bytes(type_)) return unpack_text(words);
  }
  column_builder out(type_);
  out.reserve(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if ((!absent.empty() && absent[i] != 0) || (may_have_nulls_ && is_null(ids[i]))) {
      out.append_null();
    } else if (is_text_) {
      out.append_raw(bytes_of(words[i]));
    } else {
      append_word(out, words[i]);
    }
  }
  return out.finish();
}

/// A short text is written as a whole word, whose excess the next one covers.
column stored_column::unpack_text(std::span<const std::uint64_t> words) const {
  std::size_t most_bytes = words.size_bytes();
  for (const std::uint64_t& word : long_bytes_.empty() ? words.first(0) : words)
    most_bytes += is_long(word) ? bytes_of(word).size() - word_bytes : 0;
  require_offsets_fit(most_bytes);
  buffer<char> text(most_bytes);
  buffer<std::uint32_t> offsets(words.size() + 1);
  char* const to = text.data();
  std::uint32_t* offset = offsets.data();
  std::size_t end = *offset = 0;
  for (const std::uint64_t& word : words) {
    if (is_long(word)) {
      end += bytes_of(word).copy(to + end, std::string_view::npos);
    } else {
      std::memcpy(to + end, &word, word_bytes);
      end += size_within(word);
    }
    *++offset = static_cast<std::uint32_t>(end);
  }
  text.resize(end);
  return {type_, text.share(), offsets.share()};
}

/// Moves what is left to the front once that is the smaller part, so each byte moves once or so.
void stored_column::drop_long_bytes(event_id first, event_id end) {
  for (event_id id = first; id != end; ++id) {
    if (is_long(word_at(id))) long_dead_ += sizeof(long_size) + bytes_of(word_at(id)).size();
  }
  if (2 * long_dead_ < long_bytes_.size()) return;
  buffer<char> rest;
  rest.append({long_bytes_.data() + long_dead_, long_bytes_.end()});
  long_bytes_ = std::move(rest);
  long_base_ += std::exchange(long_dead_, 0);
}

void stored_column::drop(event_id first, event_id end) {
  if (!long_bytes_.empty()) drop_long_bytes(first, end);
  nulls_.drop_before(end);
}

void stored_column::mix_into(event_id first, std::span<std::uint64_t> hashes) const {
  const auto mix = [&, record = records_->reader(), slot = slot_](auto key_of) {
    event_id id = first;
    for (std::uint64_t& hash : hashes) hash = scramble(hash + key_of(record(id++)[slot]));
  };
  if (type_ == data_type::real) return mix(real_key);
  if (long_bytes_.empty()) return mix(std::identity());
  mix([this](std::uint64_t word) {
    const std::string_view bytes = bytes_of(word);
    return is_long(word) ? XXH3_64bits(bytes.data(), bytes.size()) : word;
  });
}

bool stored_column::equals_in_value(std::uint64_t word, const stored_column& other,
                                    std::uint64_t other_word) const {
  return is_text_ ? bytes_of(word) == other.bytes_of(other_word)
                  : real_key(word) == real_key(other_word);
}

void stored_column::save(event_id id, encoder& out) const {
  out.write(is_null(id));
  if (is_null(id)) return;
  is_text_ ? out.write_text(bytes_of(word_at(id))) : out.write(word_at(id));
}

void stored_column::load(decoder& in, column_builder& out) {
  if (in.read<bool>()) return out.append_null();
  has_offsets(out.type()) ? out.append_raw(in.read_text())
                          : append_word(out, in.read<std::uint64_t>());
}

event_store::event_store(schema columns, const column_mask& kept)
    : fields_(std::move(columns)), stored_(flagged(kept)), records_(1 + stored_.size()) {
  std::size_t slot = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i)
    columns_.emplace_back(fields_[i].type, records_, kept[i] ? ++slot : 0);
}

void event_store::append(const batch& rows) {
  if (rows.empty()) return;
  if (size() + rows.size() > max_stored_rows) {
    throw run_error("one side of the join holds over a billion rows; use more instances");
  }
  records_.extend(rows.size());
  for (const std::size_t index : stored_)
    columns_[index].append(rows.column_at(index), rows.rows());
  append_rows(times_, rows.times().data(), rows.rows());
  append_rows(ties_, rows.order().ties.data(), rows.rows());
  flags_.append(rows.size(), zero_byte);
  end_ += static_cast<event_id>(rows.size());
}

void event_store::drop_before(event_id id) {
  for (const std::size_t index : stored_) columns_[index].drop(first_, id);
  records_.drop_before(id);
  times_.drop_before(id);
  ties_.drop_before(id);
  flags_.drop_before(id);
  first_ = id;
}

void event_store::fetch(std::span<const event_id> ids, std::span<const std::uint8_t> absent,
                        std::span<const std::size_t> wanted, std::span<column> columns) const {
  if (wanted.empty()) return;
  std::vector<buffer<std::uint64_t>> words;
  words.reserve(wanted.size());
  while (words.size() < wanted.size()) words.emplace_back(ids.size());
  // While the later columns are read from some records, the next records are on their way.
  constexpr std::size_t step = 32;
  const auto record = records_.reader();
  const std::size_t last_slot = columns_[wanted.back()].slot();
  for (std::size_t begin = 0; begin < ids.size(); begin += step) {
    const std::size_t end = std::min(begin + step, ids.size());
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const std::size_t slot = columns_[wanted[k]].slot();
      std::uint64_t* const into = words[k].data();
      for (std::size_t i = begin; i < end; ++i) into[i] = record(ids[i])[slot];
      for (std::size_t i = end; k == 0 && i < std::min(end + step, ids.size()); ++i) {
        __builtin_prefetch(record(ids[i]) + slot);
        __builtin_prefetch(record(ids[i]) + last_slot);
      }
    }
  }
  for (std::size_t k = 0; k < wanted.size(); ++k)
    columns[wanted[k]] = columns_[wanted[k]].unpack(std::move(words[k]), ids, absent);
}

batch event_store::fetch(std::span<const event_id> ids) const {
  std::vector<column> columns(fields_.size());
  fetch(ids, {}, stored_, columns);
  return {std::move(columns), {items_at(times_, ids), items_at(ties_, ids)}};
}

std::size_t event_store::memory_bytes() const {
  std::size_t bytes = records_.memory_bytes() + times_.memory_bytes() + ties_.memory_bytes() +
                      flags_.memory_bytes();
  for (const std::size_t index : stored_) bytes += columns_[index].memory_bytes();
  return bytes;
}

}  // namespace cep
