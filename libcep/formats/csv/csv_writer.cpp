// Writes CSV.

#include <string>
#include <string_view>

#include "libcep/formats/line_layout.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {
namespace {

using line_writing::escaped;
using line_writing::fixed_text;
using line_writing::line_layout;
using line_writing::plain_length;
using line_writing::write_bytes;
using line_writing::write_padded;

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
      return plain ? write_padded(out, text) : write_bytes(out, text);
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

line_layout<csv_escapes> csv_layout(const schema& columns, csv_style style) {
  std::vector<line_writing::cell> cells;
  for (const field& each : columns) {
    cells.push_back({fixed_text(std::string(cells.empty() ? 0 : 1, style.separator)), each.type});
  }
  return {{style}, std::move(cells), "\n"};
}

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

std::unique_ptr<row_writer> make_csv_writer(const schema& columns, csv_style style) {
  CEP_ASSERT(csv_escapes::special(style.separator) != 0);
  return std::make_unique<csv_writer>(columns, style);
}

}  // namespace cep
