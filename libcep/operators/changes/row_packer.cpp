#include "libcep/operators/changes/row_packer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/raw_value.hpp"
#include "libcep/operators/held_rows.hpp"

namespace cep {
namespace {

// Each value is its length and then its bytes. NULL is this length alone.
using packed_length = std::uint32_t;
constexpr packed_length packed_null = UINT32_MAX;

raw_value take_packed(std::string_view& row) {
  const auto length = from_raw<packed_length>(row);
  const char* const bytes = row.data() + sizeof length;
  row.remove_prefix(sizeof length + (length == packed_null ? 0 : length));
  return length == packed_null ? raw_value() : std::string_view(bytes, length);
}

/// Takes the next value of each row.
void unpack_column(std::span<std::string_view> rows, column_builder& out) {
  const auto take_each = [&](auto append) {
    for (std::string_view& row : rows) {
      const raw_value item = take_packed(row);
      item ? append(*item) : out.append_null();
    }
  };
  if (holds_integers(out.type())) {
    take_each([&](std::string_view raw) { out.append(from_raw<std::int64_t>(raw)); });
  } else if (holds_bytes(out.type())) {
    take_each([&](std::string_view raw) { out.append(raw); });
  } else {
    take_each([&](std::string_view raw) { out.append_raw(raw); });
  }
}

/// As column::raw, but inlined for the usual types.
std::string_view bytes_at(const column& values, row_index row) {
  constexpr std::size_t word = sizeof(std::int64_t);
  if (holds_integers(values.type())) return {values.bytes().data() + row * word, word};
  return values.type() == data_type::varchar ? values.text(row) : values.raw(row);
}

}  // namespace

row_packer::row_packer(schema columns, const column_ids& ids, const column_mask& held)
    : columns_(std::move(columns)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!held[i]) continue;
    held_.push_back(i);
    held_ids_.push_back(ids[i]);
    append_raw(nulls_, packed_null);
  }
}

void row_packer::pack(const batch& rows, row_index row, std::string& out) const {
  std::size_t size = nulls_.size();
  for (const std::size_t index : held_) {
    const column& values = rows.column_at(index);
    if (!values.is_null(row)) size += bytes_at(values, row).size();
  }
  out.resize(out.size() + size);
  char* to = out.data() + out.size() - size;
  for (const std::size_t index : held_) {
    const column& values = rows.column_at(index);
    const raw_value item = values.is_null(row) ? raw_value() : bytes_at(values, row);
    const packed_length length = item ? static_cast<packed_length>(item->size()) : packed_null;
    std::memcpy(to, &length, sizeof length);
    to += sizeof length;
    if (item) to += item->copy(to, item->size());
  }
}

std::vector<column> row_packer::unpack(std::span<std::string_view> rows,
                                       const column_mask& wanted) const {
  std::vector<column_builder> builders;
  builders.reserve(held_.size());
  for (const std::size_t index : held_)
    builders.emplace_back(columns_[index].type).reserve(wanted[index] ? rows.size() : 0);
  // So many rows stay in the cache while each of their columns is taken.
  constexpr std::size_t rows_at_once = 64;
  for (std::size_t first = 0; first < rows.size(); first += rows_at_once) {
    const auto some = rows.subspan(first, std::min(rows_at_once, rows.size() - first));
    for (std::size_t i = 0; i < held_.size(); ++i) {
      if (wanted[held_[i]]) {
        unpack_column(some, builders[i]);
      } else {
        for (std::string_view& row : some) take_packed(row);
      }
    }
  }
  std::vector<column> columns(columns_.size());
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (wanted[held_[i]]) columns[held_[i]] = builders[i].finish();
  }
  return columns;
}

void row_packer::load_layout(decoder& in, const std::function<void(const std::string&)>& warn) {
  const std::optional<column_ids> saved = read_ids(in);
  decoder::expect(saved.has_value());
  saved_places_ = find_ids(held_ids_, saved.value());
  saved_count_ = saved.value().size();
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (!saved_places_[i]) warn(null_in_held_rows(columns_[held_[i]]));
  }
}

void row_packer::load(decoder& in, std::string& out) const {
  decoder::expect(saved_places_.size() == held_.size());
  decoder row(in.read_text());
  std::vector<raw_value> saved(saved_count_);
  for (raw_value& item : saved) {
    if (const auto length = row.read<packed_length>(); length != packed_null)
      item = row.take(length);
  }
  for (const std::optional<std::size_t>& place : saved_places_) {
    const raw_value item = place ? saved[*place] : raw_value();
    append_raw(out, item ? static_cast<packed_length>(item->size()) : packed_null);
    out += item.value_or("");
  }
}

}  // namespace cep
