#include "libcep/topology/toml_text.hpp"

#include <array>
#include <string>
#include <string_view>

#include <absl/strings/str_split.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// A slip shows in the line that it is on, in the parser's complaint, or in both.
struct slip {
  std::string_view in_line;
  std::string_view in_complaint;
  std::string_view hint;
};

constexpr std::string_view plain_quotes = "curly quotes are not TOML's: write \" in their place";
constexpr std::string_view quote_text = "text goes in quotes, as in delay = \"2s\"";

constexpr std::array<slip, 12> slips{{
    {"\u201c", "", plain_quotes},
    {"\u201d", "", plain_quotes},
    {"\u2018", "", plain_quotes},
    {"\u2019", "", plain_quotes},
    {"\u00a0", "", "this line has a no-break space: write a plain space in its place"},
    {"\\", "escape", "a backslash between double quotes starts an escape: in a path, write /"},
    {"\\", "unicode", "a backslash between double quotes starts an escape: in a path, write /"},
    {"=", "parsing value", quote_text},
    {"=", "parsing boolean", quote_text},
    {"=", "parsing decimal integer", quote_text},
    {"=", "parsing floating-point", quote_text},
    {"=", "expected a comment or whitespace", quote_text},
}};

std::string hint_for(std::string_view line, std::string_view complaint) {
  for (const slip& each : slips) {
    if (line.find(each.in_line) != std::string_view::npos &&
        complaint.find(each.in_complaint) != std::string_view::npos) {
      return std::string(each.hint);
    }
  }
  return {};
}

}  // namespace

user_error toml_syntax_error(std::string_view complaint, const location& where) {
  if (complaint.starts_with("Error ")) complaint.remove_prefix(std::string_view("Error ").size());
  const std::string shown = printable(complaint);
  return user_error("not valid TOML, " + shown, where, hint_for(line_at(where), shown));
}

toml::table parse_toml(const std::shared_ptr<const document>& file) {
  try {
    return toml::parse(file->text);
  } catch (const toml::parse_error& error) {
    throw toml_syntax_error(error.description(), locate(file, error.source()));
  }
}

location locate(const std::shared_ptr<const document>& file, const toml::source_region& region) {
  return {file, region.begin.line, region.begin.column};
}

std::string_view line_at(const location& where) {
  std::uint32_t number = 0;
  for (const auto line : absl::StrSplit(where.file->text, '\n')) {
    if (++number == where.line) return {line.data(), line.size()};
  }
  return {};
}

}  // namespace cep
