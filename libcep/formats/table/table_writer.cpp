// A table for people to read, written as its rows come.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "libcep/data/format_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/format.hpp"

namespace cep {
namespace {

constexpr std::size_t gap = 2;
/// A longer value is shown whole, but does not push the columns of later rows apart.
constexpr std::size_t max_width = 60;

using code_range = std::pair<char32_t, char32_t>;

/// The main blocks of East Asian scripts and emoji, and of marks that combine.
constexpr auto wide_characters = std::to_array<code_range>({{0x1100, 0x115F},
                                                            {0x2E80, 0xA4CF},
                                                            {0xAC00, 0xD7A3},
                                                            {0xF900, 0xFAFF},
                                                            {0xFF01, 0xFF60},
                                                            {0x1F300, 0x1FAFF},
                                                            {0x20000, 0x3FFFD}});
constexpr auto zero_width_characters =
    std::to_array<code_range>({{0x300, 0x36F}, {0x200B, 0x200F}, {0xFE00, 0xFE0F}});

bool is_among(char32_t code, std::span<const code_range> ranges) {
  return std::any_of(ranges.begin(), ranges.end(), [code](const code_range& range) {
    return code >= range.first && code <= range.second;
  });
}

/// The cells of a terminal that well-formed UTF-8 takes. wcwidth would depend on the locale.
std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    char32_t code = static_cast<unsigned char>(text[0]) & (0xFFU >> length);
    for (const char byte : text.substr(1, length - 1)) {
      code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    width += is_among(code, wide_characters) ? 2U : is_among(code, zero_width_characters) ? 0U : 1U;
    text.remove_prefix(length);
  }
  return width;
}

/// The width on each side of the point where a column is aligned: a number's decimal point, or the
/// start of anything else.
struct extent {
  std::size_t left = 0;
  std::size_t right = 0;

  std::size_t total() const { return left + right; }
};

struct shown_cell {
  std::string text;
  extent size;
};

bool is_numeric(data_type type) {
  type = plain_type(type);
  return type == data_type::bigint || type == data_type::real || type == data_type::interval;
}

shown_cell show(std::string_view raw, data_type type) {
  std::string text = printable(raw);
  const std::size_t width = display_width(text);
  const std::size_t left = is_numeric(type) ? std::min(text.find('.'), width) : 0;
  return {std::move(text), {left, width - left}};
}

extent roomy_extent(data_type type) {
  switch (plain_type(type)) {
    case data_type::boolean: return {0, 5};
    case data_type::bigint: return {10, 0};
    case data_type::real:
    case data_type::interval: return {8, 7};
    case data_type::timestamp: return {0, 24};
    case data_type::varchar:
    case data_type::map: break;
  }
  return {0, 16};
}

class table_writer final : public row_writer {
 public:
  table_writer(schema columns, bool on_terminal)
      : columns_(std::move(columns)), on_terminal_(on_terminal) {
    for (const field& each : columns_) {
      extents_.push_back(on_terminal ? extent() : roomy_extent(each.type));
    }
  }

  std::string form() const override {
    std::string alignments;
    for (const field& each : columns_) alignments += is_numeric(each.type) ? '>' : '<';
    return "table" + alignments + form_of(columns_);
  }

  void begin(buffer<char>& out) override {
    if (!on_terminal_) write_heading(out);
  }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    const auto lines = show_rows(interleave(inputs, runs));
    if (on_terminal_) {
      bool widened = false;
      for (const auto& line : lines) widened |= widen(line);
      if (widened || !has_heading_) write_heading(out);
    }
    for (const auto& line : lines) {
      widen(line);
      write_line(line, out);
    }
  }

  void end(buffer<char>& out) override {
    if (!has_heading_) write_heading(out);
  }

  void save(encoder& out) const override {
    out.write(has_heading_);
    out.write_array<extent>(extents_);
  }

  void load(decoder& in) override {
    has_heading_ = in.read<bool>();
    extents_ = in.read_array<extent>();
    decoder::expect(extents_.size() == columns_.size());
  }

 private:
  using shown_line = std::vector<shown_cell>;

  std::vector<shown_line> show_rows(const batch& rows) const {
    std::vector<shown_line> lines(rows.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      auto line = lines.begin();
      for (const row_index row : rows.rows()) {
        (line++)->push_back(show(shown_text(rows.column_at(i), row), columns_[i].type));
      }
    }
    return lines;
  }

  bool widen(const shown_line& line) {
    bool widened = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const extent needed{std::max(extents_[i].left, line[i].size.left),
                          std::max(extents_[i].right, std::min(line[i].size.right, max_width))};
      // Nothing follows the last column, so its right side may grow unnoticed.
      widened |= i + 1 < line.size() ? needed.total() > extents_[i].total()
                                     : needed.left > extents_[i].left;
      extents_[i] = needed;
    }
    return widened;
  }

  void write_heading(buffer<char>& out) {
    shown_line names;
    shown_line rules;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      extent& room = extents_[i];
      shown_cell name = show(columns_[i].name, data_type::varchar);
      const std::size_t width = name.size.total();
      const bool numeric = is_numeric(columns_[i].type);
      if (width > room.total()) (numeric ? room.left : room.right) += width - room.total();
      // The name of a numeric column ends where the column does.
      if (numeric) name.text.insert(0, room.total() - width, ' ');
      names.push_back({std::move(name.text), numeric ? room : name.size});
      rules.push_back({std::string(room.total(), '-'), room});
    }
    if (std::exchange(has_heading_, true)) out.push_back('\n');
    write_line(names, out);
    write_line(rules, out);
  }

  void write_line(const shown_line& line, buffer<char>& out) const {
    std::size_t spaces = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      spaces += extents_[i].left - line[i].size.left;
      if (!line[i].text.empty()) {
        std::fill_n(out.extend(spaces), spaces, ' ');
        out.append(line[i].text);
        spaces = 0;
      }
      spaces += gap + extents_[i].right - std::min(line[i].size.right, extents_[i].right);
    }
    out.push_back('\n');
  }

  schema columns_;
  bool on_terminal_;
  std::vector<extent> extents_;
  bool has_heading_ = false;
};

class table_format_writer final : public format_writer {
 public:
  table_format_writer() : format_writer({.has_header = true}) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool on_terminal) const override {
    return make_table_writer(request.inputs.front(), on_terminal);
  }
};

}  // namespace

std::unique_ptr<row_writer> make_table_writer(const schema& columns, bool on_terminal) {
  return std::make_unique<table_writer>(columns, on_terminal);
}

format_type table_format() {
  return {.name = "table", .title = "a table", .writer = std::make_shared<table_format_writer>()};
}

}  // namespace cep
