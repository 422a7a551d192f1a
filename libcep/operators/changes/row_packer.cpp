#include "libcep/operators/changes/row_packer.hpp"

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

template <class Append>
column unpack_column(data_type type, std::span<std::string_view> rows, Append append) {
  column_builder values(type);
  values.reserve(rows.size());
  for (std::string_view& row : rows) {
    const raw_value item = take_packed(row);
    item ? append(values, *item) : values.append_null();
  }
  return values.finish();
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
    if (!values.is_null(row)) size += values.raw(row).size();
  }
  out.resize(out.size() + size);
  char* to = out.data() + out.size() - size;
  for (const std::size_t index : held_) {
    const raw_value item = raw_at(rows.column_at(index), row);
    const packed_length length = item ? static_cast<packed_length>(item->size()) : packed_null;
    std::memcpy(to, &length, sizeof length);
    to += sizeof length;
    if (item) to += item->copy(to, item->size());
  }
}

std::vector<column> row_packer::unpack(std::span<std::string_view> rows,
                                       const column_mask& wanted) const {
  std::vector<column> columns(columns_.size());
  for (const std::size_t index : held_) {
    const data_type type = columns_[index].type;
    if (!wanted[index]) {
      for (std::string_view& row : rows) take_packed(row);
    } else if (holds_integers(type)) {
      columns[index] = unpack_column(type, rows, [](column_builder& to, std::string_view raw) {
        to.append(from_raw<std::int64_t>(raw));
      });
    } else {
      columns[index] = unpack_column(
          type, rows, [](column_builder& to, std::string_view raw) { to.append_raw(raw); });
    }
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
