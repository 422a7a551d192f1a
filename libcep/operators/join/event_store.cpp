#include "libcep/operators/join/event_store.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include <xxhash.h>

#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t max_stored_rows = std::size_t{1} << 30U;

/// One to one, so equal results mean equal words.
std::uint64_t scramble(std::uint64_t word) {
  word *= 0x9E3779B97F4A7C15;
  return (word ^ (word >> 32U)) * 0xD6E8FEB86659FD93;
}

/// Up to eight bytes, of which more may be read if they lie before `readable_end`.
std::uint64_t pack(const char* bytes, std::size_t size, const char* readable_end) {
  std::uint64_t word = 0;
  if (size == 0) return word;
  if (readable_end - bytes < static_cast<std::ptrdiff_t>(word_bytes)) {
    std::memcpy(&word, bytes, size);
    return word;
  }
  std::memcpy(&word, bytes, word_bytes);
  return word & (~std::uint64_t{0} >> (64 - 8 * size));
}

constexpr auto zero_byte = [](std::size_t /*index*/) { return std::uint8_t{0}; };

template <class T, class From>
void append_rows(event_ring<T>& ring, const From* from, std::span<const row_index> rows) {
  ring.append(rows.size(), [from, rows](std::size_t i) { return from[rows[i]]; });
}

/// The loads do not wait for each other, so their cache misses overlap.
template <class T>
buffer<T> items_at(const event_ring<T>& ring, std::span<const event_id> ids) {
  buffer<T> items(ids.size());
  constexpr std::size_t lead = 48;
  const auto read = ring.reader();
  T* const into = items.data();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + lead < ids.size()) __builtin_prefetch(&read(ids[i + lead]));
    into[i] = read(ids[i]);
  }
  return items;
}

void append_word(column_builder& out, std::uint64_t word) {
  if (out.type() == data_type::real) return out.append(std::bit_cast<double>(word));
  out.type() == data_type::boolean ? out.append(word != 0) : out.append(word);
}

}  // namespace

void stored_column::append(const column& values, std::span<const row_index> rows) {
  CEP_ASSERT(values.present() && values.type() == type_);
  if (values.may_have_nulls()) {
    may_have_nulls_ = true;
    nulls_.append(rows.size(), [&](std::size_t i) { return values.is_null(rows[i]); });
  } else {
    nulls_.append(rows.size(), zero_byte);
  }
  if (has_offsets(type_)) return append_bytes(values, rows);
  if (type_ == data_type::boolean) return append_rows(words_, values.booleans().data(), rows);
  const char* from = values.bytes().data();
  words_.append(rows.size(), [from, rows](std::size_t i) {
    std::uint64_t word = 0;
    std::memcpy(&word, from + word_bytes * rows[i], word_bytes);
    return word;
  });
}

void stored_column::append_bytes(const column& values, std::span<const row_index> rows) {
  const std::size_t width = element_bytes(type_);
  const char* from = values.bytes().data();
  const char* readable_end = from + values.bytes().size();
  const auto size_at = [width, rows, offsets = values.offsets().data()](std::size_t i) {
    return static_cast<std::uint32_t>((offsets[rows[i] + 1] - offsets[rows[i]]) * width);
  };
  sizes_.append(rows.size(), size_at);
  words_.append(rows.size(), [=, this, offsets = values.offsets().data()](std::size_t i) {
    const char* bytes = from + offsets[rows[i]] * width;
    const std::size_t size = size_at(i);
    if (size <= word_bytes) return pack(bytes, size, readable_end);
    long_bytes_.append({bytes, size});
    return long_base_ + long_bytes_.size() - size;
  });
}

std::string_view stored_column::bytes_at(event_id id) const {
  const std::size_t size = sizes_[id];
  if (size <= word_bytes) return {reinterpret_cast<const char*>(&words_[id]), size};
  return {long_bytes_.data() + (words_[id] - long_base_), size};
}

column stored_column::fetch(std::span<const event_id> ids,
                            std::span<const std::uint8_t> absent) const {
  if (absent.empty() && !may_have_nulls_ && !ids.empty()) {
    if (element_bytes(type_) == word_bytes) return {type_, items_at(words_, ids).share()};
    if (type_ == data_type::varchar && long_bytes_.empty()) return fetch_short_text(ids);
  }
  column_builder out(type_);
  out.reserve(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if ((!absent.empty() && absent[i] != 0) || (may_have_nulls_ && is_null(ids[i]))) {
      out.append_null();
    } else if (has_offsets(type_)) {
      out.append_raw(bytes_at(ids[i]));
    } else {
      append_word(out, words_[ids[i]]);
    }
  }
  return out.finish();
}

/// Each text is written as a whole word, whose excess the next one covers.
column stored_column::fetch_short_text(std::span<const event_id> ids) const {
  const buffer<std::uint64_t> words = items_at(words_, ids);
  const buffer<std::uint32_t> sizes = items_at(sizes_, ids);
  buffer<char> text(ids.size() * word_bytes);
  buffer<std::uint32_t> offsets(ids.size() + 1);
  std::uint32_t end = offsets[0] = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    std::memcpy(text.data() + end, &words[i], word_bytes);
    offsets[i + 1] = end += sizes[i];
  }
  text.resize(end);
  return {type_, text.share(), offsets.share()};
}

/// Moves what is left to the front once that is the smaller part, so each byte moves once or so.
void stored_column::drop_long_bytes(event_id first, event_id end) {
  for (event_id id = first; id != end; ++id) long_dead_ += sizes_[id] > word_bytes ? sizes_[id] : 0;
  if (2 * long_dead_ < long_bytes_.size()) return;
  buffer<char> rest;
  rest.append({long_bytes_.data() + long_dead_, long_bytes_.end()});
  long_bytes_ = std::move(rest);
  long_base_ += std::exchange(long_dead_, 0);
}

void stored_column::drop(event_id first, event_id end) {
  if (!long_bytes_.empty()) drop_long_bytes(first, end);
  if (has_offsets(type_)) sizes_.drop_before(end);
  words_.drop_before(end);
  nulls_.drop_before(end);
}

std::uint64_t stored_column::key_word(event_id id) const {
  if (type_ != data_type::real) return words_[id];
  return static_cast<std::uint64_t>(to_key_word(std::bit_cast<double>(words_[id])));
}

void stored_column::mix_into(event_id first, std::span<std::uint64_t> hashes) const {
  const auto mix = [&](auto word_at) {
    event_id id = first;
    for (std::uint64_t& hash : hashes) hash = scramble(hash + word_at(id++));
  };
  if (type_ == data_type::real) return mix([this](event_id id) { return key_word(id); });
  if (long_bytes_.empty()) return mix(words_.reader());
  mix([this](event_id id) {
    return sizes_[id] <= word_bytes ? words_[id] : XXH3_64bits(bytes_at(id).data(), sizes_[id]);
  });
}

bool stored_column::equals_in_value(event_id id, const stored_column& other,
                                    event_id other_id) const {
  return has_offsets(type_) ? bytes_at(id) == other.bytes_at(other_id)
                            : key_word(id) == other.key_word(other_id);
}

void stored_column::save(event_id id, encoder& out) const {
  out.write(is_null(id));
  if (is_null(id)) return;
  has_offsets(type_) ? out.write_text(bytes_at(id)) : out.write(words_[id]);
}

void stored_column::load(decoder& in, column_builder& out) {
  if (in.read<bool>()) return out.append_null();
  has_offsets(out.type()) ? out.append_raw(in.read_text())
                          : append_word(out, in.read<std::uint64_t>());
}

std::size_t stored_column::memory_bytes() const {
  return words_.memory_bytes() + sizes_.memory_bytes() + nulls_.memory_bytes() +
         long_bytes_.capacity();
}

event_store::event_store(schema columns, const column_mask& kept) : fields_(std::move(columns)) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    columns_.emplace_back(fields_[i].type);
    if (kept[i]) stored_.push_back(i);
  }
}

void event_store::append(const batch& rows) {
  if (rows.empty()) return;
  if (size() + rows.size() > max_stored_rows) {
    throw run_error("one side of the join holds over a billion rows; use more instances");
  }
  for (const std::size_t index : stored_)
    columns_[index].append(rows.column_at(index), rows.rows());
  append_rows(times_, rows.times().data(), rows.rows());
  append_rows(ties_, rows.order().ties.data(), rows.rows());
  flags_.append(rows.size(), zero_byte);
  end_ += static_cast<event_id>(rows.size());
}

void event_store::drop_before(event_id id) {
  for (const std::size_t index : stored_) columns_[index].drop(first_, id);
  times_.drop_before(id);
  ties_.drop_before(id);
  flags_.drop_before(id);
  first_ = id;
}

batch event_store::fetch(std::span<const event_id> ids) const {
  std::vector<column> columns(fields_.size());
  for (const std::size_t index : stored_) columns[index] = columns_[index].fetch(ids, {});
  return {std::move(columns), {items_at(times_, ids).share(), items_at(ties_, ids).share()}};
}

std::size_t event_store::memory_bytes() const {
  std::size_t bytes = times_.memory_bytes() + ties_.memory_bytes() + flags_.memory_bytes();
  for (const std::size_t index : stored_) bytes += columns_[index].memory_bytes();
  return bytes;
}

}  // namespace cep
