// Writes JSON Lines.

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/line_layout.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {
namespace {

using line_writing::escaped;
using line_writing::fixed_text;
using line_writing::line_layout;
using line_writing::plain_length;
using line_writing::write_bytes;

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
  std::vector<line_writing::cell> cells;
  for (const std::string& name : distinct_names(columns)) {
    const std::string prefix = (cells.empty() ? "{" : ",") + escaped(json_dialect(), name) + ":";
    cells.push_back({fixed_text(prefix), columns[cells.size()].type});
  }
  return {{}, std::move(cells), columns.empty() ? "{}\n" : "}\n"};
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

}  // namespace

std::string form_of(const schema& columns) {
  std::string names;
  for (const field& each : columns) names += escaped(json_dialect(), each.name);
  return names;
}

std::unique_ptr<row_writer> make_json_lines_writer(const std::vector<schema>& inputs) {
  return std::make_unique<json_lines_writer>(inputs);
}

}  // namespace cep
