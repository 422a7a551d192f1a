// Writes each row as a line: a fixed text before each cell, and one after the last. Formats of this
// shape share the loop, and a *dialect* says how each of them writes NULL and text.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/raw_text.hpp"

namespace cep::line_writing {

/// Sixteen bytes in a vector register, on any processor. Signed, so that non-ASCII is negative.
using byte_vector = signed char __attribute__((vector_size(16)));

inline char* write_bytes(char* out, std::string_view text) {
  if (!text.empty()) std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

/// How many bytes at the start of the text the dialect writes as they are.
template <class Dialect>
std::size_t plain_length(const Dialect& dialect, std::string_view text) {
  std::size_t length = 0;
  for (; length + sizeof(byte_vector) <= text.size(); length += sizeof(byte_vector)) {
    byte_vector bytes;
    std::memcpy(&bytes, text.data() + length, sizeof bytes);
    const auto found = std::bit_cast<std::array<std::uint64_t, 2>>(dialect.special(bytes));
    if ((found[0] | found[1]) != 0) break;
  }
  while (length < text.size() && dialect.special(static_cast<signed char>(text[length])) == 0) {
    ++length;
  }
  return length;
}

template <class Dialect>
std::string escaped(const Dialect& dialect, std::string_view text) {
  std::string result(text.size() * Dialect::max_escape_bytes + max_formatted_bytes, '\0');
  return {result.data(), dialect.write_text(result.data(), text, false)};
}

/// Text that every line has. It is padded, so that it can be copied in whole vectors.
class fixed_text {
 public:
  explicit fixed_text(const std::string& text)
      : size_(text.size()), padded_(text + std::string(step, '\0')) {}

  std::size_t room() const { return padded_.size(); }

  char* write(char* out) const {
    const char* from = padded_.data();
    const std::size_t size = size_;
    std::memcpy(out, from, step);
    for (std::size_t done = step; done < size; done += step) {
      std::memcpy(out + done, from + done, step);
    }
    return out + size;
  }

 private:
  static constexpr std::size_t step = sizeof(byte_vector);

  std::size_t size_;
  std::string padded_;
};

/// One column of a line, and where its values are in the batch at hand.
struct cell {
  fixed_text prefix;
  data_type type;

  const column* values = nullptr;
  const char* bytes = nullptr;
  bool may_be_null = false;
  bool is_plain_text = false;
  timestamp_writer times;
  /// That of the row in hand, if the type is not plain.
  std::string text;

  template <class T>
  T at(row_index row) const {
    return reinterpret_cast<const T*>(bytes)[row];
  }
};

/// The lines of one input.
template <class Dialect>
class line_layout {
 public:
  line_layout(Dialect dialect, std::vector<cell> cells, const std::string& ending)
      : dialect_(dialect), cells_(std::move(cells)), ending_(ending), fixed_room_(ending_.room()) {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      fixed_room_ += cells_[i].prefix.room() + 2 * max_formatted_bytes;
      if (has_offsets(cells_[i].type) || !is_plain(cells_[i].type)) variable_cells_.push_back(i);
    }
  }

  /// The batch has rows, and outlives the calls of write that follow.
  void bind(const batch& rows) {
    next_row_ = rows.rows().data();
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cell& each = cells_[i];
      const column& values = rows.column_at(i);
      CEP_ASSERT(values.present() && values.type() == each.type);
      each.values = &values;
      each.bytes = values.bytes().data();
      each.may_be_null = values.may_have_nulls();
      each.is_plain_text = each.type == data_type::varchar && needs_no_escapes(values, rows.rows());
    }
  }

  void write(std::size_t count, buffer<char>& text) {
    for (const row_index row : std::span(next_row_, count)) {
      text.reserve(text.size() + room_for(row));
      char* out = text.end();
      for (cell& each : cells_) out = write_cell(each.prefix.write(out), each, row);
      text.resize(static_cast<std::size_t>(ending_.write(out) - text.data()));
    }
    next_row_ += count;
  }

 private:
  /// One scan of all the text is cheaper than one for each row, unless few rows are selected.
  bool needs_no_escapes(const column& values, std::span<const row_index> rows) const {
    if (rows.back() - rows.front() > 8 * rows.size()) return false;
    const std::string_view all(values.bytes().data() + values.offsets()[rows.front()],
                               values.offsets()[rows.back() + 1] - values.offsets()[rows.front()]);
    return plain_length(dialect_, all) == all.size();
  }

  /// It also works out the text of the cells whose types are not plain.
  std::size_t room_for(row_index row) {
    std::size_t room = fixed_room_;
    for (const std::size_t index : variable_cells_) {
      cell& each = cells_[index];
      if (!is_plain(each.type)) {
        room += Dialect::max_escape_bytes * prepare_text(each, row);
      } else {
        room += each.type == data_type::map
                    ? max_map_bytes(each.values->entries(row).size())
                    : Dialect::max_escape_bytes * each.values->text(row).size();
      }
    }
    return room;
  }

  [[gnu::noinline]] static std::size_t prepare_text(cell& each, row_index row) {
    each.text.clear();
    if (const raw_value item = raw_at(*each.values, row)) {
      Dialect::quotes_maps ? append_text_of(each.text, each.type, *item)
                           : append_json_of(each.text, each.type, item);
    }
    return each.text.size();
  }

  static char* quote(char* out) {
    if constexpr (Dialect::quotes_words) *out++ = '"';
    return out;
  }

  char* write_cell(char* out, cell& each, row_index row) {
    if (each.may_be_null && each.values->is_null(row)) return write_bytes(out, Dialect::null);
    // The commonest type by far is spared the jump through a table.
    if (each.type == data_type::bigint) return write_bigint(out, each.at<std::int64_t>(row));
    switch (each.type) {
      case data_type::boolean: return write_boolean(out, each.at<std::uint8_t>(row) != 0);
      case data_type::real: {
        const auto number = each.at<double>(row);
        return std::isfinite(number) ? write_double(out, number)
                                     : quote(write_double(quote(out), number));
      }
      case data_type::varchar:
        return dialect_.write_text(out, each.values->text(row), each.is_plain_text);
      case data_type::timestamp:
        return quote(each.times.write(quote(out), from_nanos(each.at<std::int64_t>(row))));
      case data_type::interval:
        return quote(write_interval(quote(out), duration(each.at<std::int64_t>(row))));
      case data_type::map: return write_entries(out, each.values->entries(row));
      default: break;
    }
    const bool is_text = Dialect::quotes_maps && plain_type(each.type) == data_type::varchar;
    return is_text ? dialect_.write_text(out, each.text, false) : write_bytes(out, each.text);
  }

  char* write_entries(char* out, std::span<const map_entry> entries) {
    if constexpr (Dialect::quotes_maps) {
      scratch_.reserve(max_map_bytes(entries.size()));
      const char* start = scratch_.data();
      return dialect_.write_text(out, {start, write_map(scratch_.data(), entries)}, false);
    } else {
      return write_map(out, entries);
    }
  }

  Dialect dialect_;
  std::vector<cell> cells_;
  fixed_text ending_;
  std::size_t fixed_room_;
  std::vector<std::size_t> variable_cells_;
  const row_index* next_row_ = nullptr;
  buffer<char> scratch_;
};

template <class Dialect>
void write_runs(std::vector<line_layout<Dialect>>& layouts, std::span<const batch> inputs,
                std::span<const row_run> runs, buffer<char>& out) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].empty()) layouts[i].bind(inputs[i]);
  }
  for (const row_run& run : runs) layouts[run.source].write(run.count, out);
}

}  // namespace cep::line_writing
