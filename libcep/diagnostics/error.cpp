#include "libcep/diagnostics/error.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "libcep/diagnostics/assert.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::size_t characters_around_caret = 100;

std::string_view line_of(std::string_view text, std::uint32_t number) {
  for (; number > 1; --number) {
    const auto newline = text.find('\n');
    if (newline == std::string_view::npos) return {};
    text.remove_prefix(newline + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

/// The part of the line around the column, and a caret under it.
std::string excerpt(const location& where) {
  std::string line(line_of(where.file->text, where.line));
  if (line.empty()) return {};
  std::replace(line.begin(), line.end(), '\t', ' ');
  const std::size_t before = where.column == 0 ? 0 : where.column - 1;
  const std::size_t skipped = before - std::min(before, characters_around_caret);
  const auto shown = std::string_view(line).substr(first_characters(line, skipped).size());
  std::string text = "\n  " + printable(shown, 2 * characters_around_caret);
  if (where.column == 0) return text;
  const auto left = printable(first_characters(shown, before - skipped));
  return text + "\n  " + std::string(count_characters(left), ' ') + "^";
}

std::string render_all(const std::vector<diagnostic>& problems) {
  std::string text;
  for (const auto& problem : problems) text += (text.empty() ? "" : "\n") + render(problem);
  return text;
}

}  // namespace

std::string render(const diagnostic& problem, const std::string& severity) {
  const location& where = problem.where;
  std::string text;
  if (where.file) {
    text = printable(where.file->name);
    if (where.line > 0) text += ":" + std::to_string(where.line);
    if (where.line > 0 && where.column > 0) text += ":" + std::to_string(where.column);
    text += ": ";
  }
  text += severity + ": " + problem.message;
  if (where.file && where.line > 0) text += excerpt(where);
  if (!problem.hint.empty()) text += "\n  " + problem.hint;
  return text;
}

user_error::user_error(std::vector<diagnostic> problems)
    : std::runtime_error(render_all(problems)), problems_(std::move(problems)) {}

user_error::user_error(std::string message, location where, std::string hint)
    : user_error(std::vector<diagnostic>{{std::move(message), std::move(where), std::move(hint)}}) {
}

void assertion_failed(const char* condition, const char* file, int line) {
  throw std::logic_error(std::string("internal error at ") + file + ":" + std::to_string(line) +
                         ": " + condition);
}

}  // namespace cep
