// Writes each row as a line: a fixed text before each cell, and one after the last. Formats of this
// shape share the loop, and a *dialect* says how each of them writes NULL and text.
//
// Some dozens of lines are written side by side, a column at a time, and then copied together. So
// each loop has one type, and no cell waits for the length of the one before it.
#pragma once

#include <algorithm>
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
#include "libcep/data/digit_table.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/raw_text.hpp"

namespace cep::line_writing {

/// Sixteen bytes in a vector register, on any processor. Signed, so that non-ASCII is negative.
using byte_vector = signed char __attribute__((vector_size(16)));

inline char* write_bytes(char* out, std::string_view text) {
  if (!text.empty()) std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

/// write_bytes where `Step` bytes may be read and written, however short the text is.
template <std::size_t Step = sizeof(byte_vector)>
char* write_padded(char* out, std::string_view text) {
  std::memcpy(out, text.data(), Step);
  if (text.size() > Step) std::memcpy(out + Step, text.data() + Step, text.size() - Step);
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
  explicit fixed_text(const std::string& text) : padded_(text + std::string(step, '\0')) {}

  std::size_t size() const { return padded_.size() - step; }

  /// A function that writes the text, and that a loop can keep in registers.
  auto writer() const {
    byte_vector first;
    std::memcpy(&first, padded_.data(), step);
    return [first, from = padded_.data(), bytes = size()](char* out) {
      std::memcpy(out, &first, step);
      for (std::size_t done = step; done < bytes; done += step) {
        std::memcpy(out + done, from + done, step);
      }
      return out + bytes;
    };
  }

 private:
  static constexpr std::size_t step = sizeof(byte_vector);

  std::string padded_;
};

/// One column of a line, and where its values are in the batch at hand.
struct cell {
  fixed_text prefix;
  data_type type;

  const column* values = nullptr;
  bool is_plain_text = false;
  timestamp_writer times;
  /// One for each line in hand, if the type is not plain.
  std::vector<std::string> texts;
};

/// The lines of one input.
template <class Dialect>
class line_layout {
 public:
  line_layout(Dialect dialect, std::vector<cell> cells, const std::string& ending)
      : dialect_(dialect), cells_(std::move(cells)), ending_(ending), fixed_room_(ending.size()) {
    fixed_room_ += copy_step;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      fixed_room_ += cells_[i].prefix.size() + max_formatted_bytes + quote_bytes;
      if (has_offsets(cells_[i].type) || !is_plain(cells_[i].type)) variable_cells_.push_back(i);
    }
  }

  /// The batch has rows, and outlives the calls of write that follow.
  void bind(const batch& rows) {
    rows_ = {rows.rows().data(), rows.size()};
    lines_.clear();
    next_line_ = 0;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cell& each = cells_[i];
      const column& values = rows.column_at(i);
      CEP_ASSERT(values.present() && values.type() == each.type);
      each.values = &values;
      each.is_plain_text = each.type == data_type::varchar && needs_no_escapes(values, rows_);
    }
  }

  void write(std::size_t count, buffer<char>& text) {
    while (count > 0) {
      if (next_line_ == lines_.size()) make_lines();
      const auto taken =
          std::span(lines_).subspan(next_line_, std::min(count, lines_.size() - next_line_));
      text.reserve(text.size() + static_cast<std::size_t>(taken.back().end - taken.front().begin));
      char* out = text.end();
      for (const line& each : taken) out = write_padded<copy_step>(out, {each.begin, each.end});
      text.resize(static_cast<std::size_t>(out - text.data()));
      next_line_ += taken.size();
      count -= taken.size();
    }
  }

 private:
  static constexpr std::size_t copy_step = buffer_padding;
  static constexpr std::size_t quote_bytes = 2;
  /// No further line is begun once the lines in hand have so much room.
  static constexpr std::size_t full_room = std::size_t{24} << 10U;

  struct line {
    char* begin;
    char* end;
  };

  /// One scan of all the text is cheaper than one for each row, unless few rows are selected.
  bool needs_no_escapes(const column& values, std::span<const row_index> rows) const {
    if (rows.back() - rows.front() > 8 * rows.size()) return false;
    const std::string_view all(values.bytes().data() + values.offsets()[rows.front()],
                               values.offsets()[rows.back() + 1] - values.offsets()[rows.front()]);
    return plain_length(dialect_, all) == all.size();
  }

  /// Replaces the lines in hand with those of the next rows.
  void make_lines() {
    rows_ = rows_.subspan(lines_.size());
    CEP_ASSERT(!rows_.empty());
    starts_.clear();
    std::size_t room = 0;
    for (std::size_t i = 0; i < rows_.size() && room < full_room; ++i) {
      starts_.push_back(room);
      room += room_for(i);
    }
    room_.reserve(room);
    lines_.resize(starts_.size());
    next_line_ = 0;
    for (std::size_t i = 0; i < lines_.size(); ++i)
      lines_[i].begin = lines_[i].end = room_.data() + starts_[i];
    for (cell& each : cells_) add_cells(each);
    const auto write_ending = ending_.writer();
    for (line& each : std::span(lines_)) each.end = write_ending(each.end);
  }

  /// It also works out the text of the cells whose types are not plain.
  std::size_t room_for(std::size_t number) {
    std::size_t room = fixed_room_;
    for (const std::size_t index : variable_cells_) {
      cell& each = cells_[index];
      if (!is_plain(each.type)) {
        room += Dialect::max_escape_bytes * prepare_text(each, number);
      } else {
        room += each.type == data_type::map
                    ? max_map_bytes(each.values->entries(rows_[number]).size())
                    : Dialect::max_escape_bytes * each.values->text(rows_[number]).size();
      }
    }
    return room;
  }

  [[gnu::noinline]] std::size_t prepare_text(cell& each, std::size_t number) const {
    each.texts.resize(std::max(each.texts.size(), number + 1));
    std::string& text = each.texts[number];
    text.clear();
    if (const raw_value item = raw_at(*each.values, rows_[number])) {
      Dialect::quotes_maps ? append_text_of(text, each.type, *item)
                           : append_json_of(text, each.type, item);
    }
    return text.size();
  }

  static char* quote(char* out) {
    if constexpr (Dialect::quotes_words) *out++ = '"';
    return out;
  }

  /// Adds a cell to each line. `write_value(out, row)` is given an element of `rows_`.
  template <class WriteValue>
  [[gnu::noinline]] void add_to_lines(const cell& each, WriteValue write_value) {
    const auto write_prefix = each.prefix.writer();
    const bool may_be_null = each.values->may_have_nulls();
    const row_index* row = rows_.data();
    for (line& to : std::span(lines_)) {
      char* const out = write_prefix(to.end);
      to.end = may_be_null && each.values->is_null(*row) ? write_bytes(out, Dialect::null)
                                                         : write_value(out, *row);
      ++row;
    }
  }

  template <class T, class WriteValue>
  void add_values(const cell& each, WriteValue write_value) {
    const auto* values = reinterpret_cast<const T*>(each.values->bytes().data());
    add_to_lines(each,
                 [=](char* out, row_index row) mutable { return write_value(out, values[row]); });
  }

  void add_cells(cell& each) {
    switch (each.type) {
      case data_type::bigint: return add_values<std::int64_t>(each, integer_writer());
      case data_type::boolean:
        return add_values<std::uint8_t>(
            each, [](char* out, std::uint8_t truth) { return write_boolean(out, truth != 0); });
      case data_type::real:
        return add_values<double>(each, [](char* out, double number) {
          return std::isfinite(number) ? write_double(out, number)
                                       : quote(write_double(quote(out), number));
        });
      case data_type::timestamp:
        return add_values<std::int64_t>(each, [&](char* out, std::int64_t nanos) {
          return quote(each.times.write(quote(out), from_nanos(nanos)));
        });
      case data_type::interval:
        return add_values<std::int64_t>(each, [](char* out, std::int64_t nanos) {
          return quote(write_interval(quote(out), duration(nanos)));
        });
      case data_type::varchar: return add_texts(each);
      case data_type::map:
        return add_to_lines(each, [&](char* out, row_index row) {
          return write_entries(out, each.values->entries(row));
        });
      default: break;
    }
    const bool is_text = Dialect::quotes_maps && plain_type(each.type) == data_type::varchar;
    add_to_lines(each, [&](char* out, const row_index& row) {
      const std::string& text = each.texts[static_cast<std::size_t>(&row - rows_.data())];
      return is_text ? dialect_.write_text(out, text, false) : write_bytes(out, text);
    });
  }

  /// A dialect is told that a text is `plain` if it needs no escapes, and suits write_padded.
  void add_texts(const cell& each) {
    const char* const bytes = each.values->bytes().data();
    const std::size_t size = each.is_plain_text ? each.values->bytes().size() : 0;
    const std::uint32_t* const offsets = each.values->offsets().data();
    add_to_lines(each, [=, dialect = dialect_](char* out, row_index row) {
      return dialect.write_text(out, {bytes + offsets[row], offsets[row + 1] - offsets[row]},
                                offsets[row] + sizeof(byte_vector) <= size);
    });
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
  /// Those of the lines in hand, and those after them.
  std::span<const row_index> rows_;
  /// The lines in hand lie apart in the room, each with enough for its longest form.
  buffer<char> room_;
  buffer<std::size_t> starts_;
  buffer<line> lines_;
  std::size_t next_line_ = 0;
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
