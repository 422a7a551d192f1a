// JSON Lines and CSV. Both write a line as a fixed text before each cell and one after the last, so
// they share one loop, and a *dialect* says how they differ.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <string>
#include <string_view>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/json_string.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {
namespace {

/// Sixteen bytes in a vector register, on any processor. Signed, so that non-ASCII is negative.
using byte_vector = signed char __attribute__((vector_size(16)));

char* write_bytes(char* out, std::string_view text) {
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

struct json_dialect {
  static constexpr std::string_view null = "null";
  /// Whether a timestamp, an interval or a double that is not finite goes in quotes.
  static constexpr bool quotes_words = true;
  static constexpr bool quotes_maps = false;
  static constexpr std::size_t max_escape_bytes = 6;

  template <class Bytes>
  static auto special(Bytes bytes) {
    return (bytes < ' ') | (bytes == '"') | (bytes == '\\');
  }

  /// `plain` promises that the text has no special byte.
  char* write_text(char* out, std::string_view text, bool plain) const {
    *out++ = '"';
    while (!plain) {
      const std::size_t length = plain_length(*this, text);
      if (length == text.size()) break;
      out = write_bytes(out, text.substr(0, length));
      text.remove_prefix(length);
      out = take_special(out, text);
    }
    out = write_bytes(out, text);
    *out = '"';
    return out + 1;
  }

  static char* take_special(char* out, std::string_view& text) {
    const std::size_t length = character_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(character.size());
    if (length == 0) return write_bytes(out, "\\ufffd");
    if (length > 1) return write_bytes(out, character);
    *out++ = '\\';
    if (const auto known = std::string_view("\"\\\n\r\t").find(character[0]); known < 5) {
      *out = "\"\\nrt"[known];
      return out + 1;
    }
    out = write_bytes(out, character[0] < 16 ? "u000" : "u001");
    *out = "0123456789abcdef"[character[0] % 16];
    return out + 1;
  }
};

struct csv_escapes {
  static constexpr std::string_view null{};
  static constexpr bool quotes_words = false;
  static constexpr bool quotes_maps = true;
  static constexpr std::size_t max_escape_bytes = 2;

  csv_style style;

  /// Other separators are quoted too: a reader that guesses the separator, as a spreadsheet does,
  /// could otherwise start a cell in the middle of a text.
  template <class Bytes>
  static auto special(Bytes bytes) {
    return (bytes == ',') | (bytes == '"') | (bytes == '\n') | (bytes == '\r') | (bytes == '\t') |
           (bytes == ';');
  }

  char* write_text(char* out, std::string_view text, bool plain) const {
    const bool guarded = style.guard_formulas && is_formula(text);
    // Quotes tell the empty text from NULL, and keep spaces that a reader would trim.
    if (!guarded && !text.empty() && text.front() != ' ' && text.back() != ' ' &&
        (plain || plain_length(*this, text) == text.size())) {
      return write_bytes(out, text);
    }
    out = write_bytes(out, guarded ? "\"'" : "\"");
    for (const char character : text) {
      if (character == '"') *out++ = '"';
      *out++ = character;
    }
    *out = '"';
    return out + 1;
  }

  static bool is_formula(std::string_view text) {
    const std::size_t start = text.find_first_not_of(' ');
    return start != std::string_view::npos && text.find_first_of("=+-@\t\r\n", start) == start;
  }
};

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
      if (has_offsets(cells_[i].type)) variable_cells_.push_back(i);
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
      each.is_plain_text = each.type == data_type::varchar && is_plain(values, rows.rows());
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
  bool is_plain(const column& values, std::span<const row_index> rows) const {
    if (rows.back() - rows.front() > 8 * rows.size()) return false;
    const std::string_view all(values.bytes().data() + values.offsets()[rows.front()],
                               values.offsets()[rows.back() + 1] - values.offsets()[rows.front()]);
    return plain_length(dialect_, all) == all.size();
  }

  std::size_t room_for(row_index row) const {
    std::size_t room = fixed_room_;
    for (const std::size_t index : variable_cells_) {
      const cell& each = cells_[index];
      room += each.type == data_type::map
                  ? max_map_bytes(each.values->entries(row).size())
                  : Dialect::max_escape_bytes * each.values->text(row).size();
    }
    return room;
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
      default: return write_entries(out, each.values->entries(row));
    }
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

/// Columns may share a name, as after a join, but a JSON reader would keep only one of them.
std::vector<std::string> distinct_names(const schema& columns) {
  std::vector<std::string> names = column_names(columns);
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  for (std::string& name : names) {
    if (seen.insert(name).second) continue;
    const std::string stem = name + "_";
    for (int number = 2; !taken.insert(name).second; ++number) name = stem + std::to_string(number);
  }
  return names;
}

line_layout<json_dialect> json_layout(const schema& columns) {
  std::vector<cell> cells;
  for (const std::string& name : distinct_names(columns)) {
    const std::string prefix = (cells.empty() ? "{" : ",") + escaped(json_dialect(), name) + ":";
    cells.push_back({fixed_text(prefix), columns[cells.size()].type});
  }
  return {{}, std::move(cells), columns.empty() ? "{}\n" : "}\n"};
}

line_layout<csv_escapes> csv_layout(const schema& columns, csv_style style) {
  std::vector<cell> cells;
  for (const field& each : columns) {
    cells.push_back({fixed_text(std::string(cells.empty() ? 0 : 1, style.separator)), each.type});
  }
  return {{style}, std::move(cells), "\n"};
}

template <class Dialect>
void write_runs(std::vector<line_layout<Dialect>>& layouts, std::span<const batch> inputs,
                std::span<const row_run> runs, buffer<char>& out) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].empty()) layouts[i].bind(inputs[i]);
  }
  for (const row_run& run : runs) layouts[run.source].write(run.count, out);
}

class json_lines_writer final : public row_writer {
 public:
  explicit json_lines_writer(const std::vector<schema>& inputs) {
    for (const schema& columns : inputs) layouts_.push_back(json_layout(columns));
  }

  std::string form() const override { return "jsonl"; }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    write_runs(layouts_, inputs, runs, out);
  }

 private:
  std::vector<line_layout<json_dialect>> layouts_;
};

class csv_writer final : public row_writer {
 public:
  csv_writer(schema columns, csv_style style) : columns_(std::move(columns)), style_(style) {}

  std::string form() const override { return "csv" + form_of(columns_); }

  void begin(buffer<char>& out) override {
    for (const field& each : columns_) {
      if (&each != columns_.data()) out.push_back(style_.separator);
      out.append(escaped(csv_escapes{style_}, each.name));
    }
    out.push_back('\n');
  }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    while (layouts_.size() < inputs.size()) layouts_.push_back(csv_layout(columns_, style_));
    write_runs(layouts_, inputs, runs, out);
  }

 private:
  schema columns_;
  csv_style style_;
  std::vector<line_layout<csv_escapes>> layouts_;
};

}  // namespace

std::string form_of(const schema& columns) {
  std::string form;
  for (const field& each : columns) form += escaped(json_dialect(), each.name);
  return form;
}

std::string json_string(std::string_view text) { return escaped(json_dialect(), text); }

std::unique_ptr<row_writer> make_json_lines_writer(const std::vector<schema>& inputs) {
  return std::make_unique<json_lines_writer>(inputs);
}

std::unique_ptr<row_writer> make_csv_writer(const schema& columns, csv_style style) {
  CEP_ASSERT(csv_escapes::special(style.separator) != 0);
  return std::make_unique<csv_writer>(columns, style);
}

}  // namespace cep
