#include "libcep/sql/token_cursor.hpp"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep::sql {
namespace {

/// What a thread's stack is sure to hold, whatever the setting says.
constexpr std::size_t nesting_ceiling = 1'000;

/// These are never names unless they are quoted.
const std::initializer_list<std::string_view> reserved = {
    "AND",    "AS",       "BETWEEN", "CASE",  "DISTINCT", "ELSE",     "FALSE",
    "FROM",   "GROUP BY", "HAVING",  "IN",    "INTO",     "IS",       "JOIN",
    "LIKE",   "NOT",      "NULL",    "ON",    "OR",       "ORDER BY", "PARTITION BY",
    "SELECT", "THEN",     "TRUE",    "UNION", "WHEN",     "WHERE",    "WITH"};

/// These may follow a table or an item of SELECT, so they are aliases only after AS.
const std::initializer_list<std::string_view> clause_starts = {
    "ANTI",  "ASOF",    "CREATE",          "CROSS",   "EXCEPT", "FETCH",
    "FOR",   "FULL",    "GROUP",           "INNER",   "INSERT", "INTERSECT",
    "LEFT",  "LIMIT",   "MATCH_RECOGNIZE", "NATURAL", "OFFSET", "ORDER",
    "OUTER", "QUALIFY", "RIGHT",           "SEMI",    "USING",  "WINDOW"};

const std::initializer_list<std::string_view> often_misspelt = {
    "SELECT",   "FROM",      "WHERE",     "GROUP",    "HAVING",         "ORDER",
    "LIMIT",    "UNION",     "JOIN",      "CREATE",   "BETWEEN",        "INTERVAL",
    "DISTINCT", "PARTITION", "PRECEDING", "MEASURES", "PATTERN",        "DEFINE",
    "WITHIN",   "WATERMARK", "QUALIFY",   "WINDOW",   "MATCH_RECOGNIZE"};

std::string misspelt_keyword(const token& found) {
  if (found.kind != token_kind::word || found.text.size() < 4) return {};
  const std::string upper = absl::AsciiStrToUpper(found.text);
  const std::vector<std::string> keywords(often_misspelt.begin(), often_misspelt.end());
  if (std::find(keywords.begin(), keywords.end(), upper) != keywords.end()) return {};
  std::string hint = suggest(upper, keywords);
  if (!hint.starts_with("did you mean")) return {};
  return hint.insert(hint.size() - 1, " for " + in_quotes(found.text));
}

}  // namespace

void check_nesting(std::size_t depth, std::size_t max_nesting, const location& where) {
  const std::size_t limit = std::min(max_nesting, nesting_ceiling);
  if (depth <= limit) return;
  throw user_error(
      fmt::format("the query is nested more than {} deep", limit), where,
      fmt::format("the limit is engine.max_nesting, which can be up to {}", nesting_ceiling));
}

std::string stem_of_path(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  path.remove_prefix(path.rfind('/') + 1);
  std::string stem;
  for (const char each : path.substr(0, path.find('.'))) {
    if (absl::ascii_isalnum(static_cast<unsigned char>(each)) || each == '_') stem += each;
  }
  return !stem.empty() ? stem : path == "-" ? "stdin" : "files";
}

std::string to_lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

token_cursor::token_cursor(std::string_view text, const location& start,
                           const engine_options& limits)
    : file_(start.file),
      tokens_(tokenize(text, start)),
      max_nesting_(limits.max_nesting),
      has_exact_decimals_(limits.exact_decimals) {}

std::string token_cursor::text_since(std::size_t mark) const {
  std::string text;
  for (const token& each : std::span(tokens_).subspan(mark, next_ - mark)) {
    if (!text.empty()) text += ' ';
    text += each.kind == token_kind::quoted_name ? quoted_name(each.text)
            : each.kind == token_kind::string
                ? "'" + absl::StrReplaceAll(each.text, {{"'", "''"}}) + "'"
                : each.text;
  }
  return text;
}

bool token_cursor::takes_exact_decimal() {
  if (!has_exact_decimals_ && !inexact_decimal_) inexact_decimal_ = here();
  return has_exact_decimals_;
}

identifier token_cursor::table_for_path(const identifier& path) {
  if (!tables_by_path_.contains(path.text)) {
    // Each file gets a source of its own, so no other table or result may have its name.
    const auto is_taken = [&](const std::string& name) {
      const auto is_it = [&](const token& each) {
        return each.kind != token_kind::string && same_name(each.text, name) &&
               (&each + 1)->text != ".";
      };
      return name == "query" || name == "output" || std::ranges::any_of(tokens_, is_it) ||
             std::ranges::any_of(tables_by_path_,
                                 [&](const auto& each) { return same_name(each.second, name); });
    };
    const std::string stem = stem_of_path(path.text);
    std::string name = stem;
    for (int number = 2; is_taken(name); ++number) name = stem + "_" + std::to_string(number);
    new_tables_.push_back({.name = {name, path.where}, .options = {{{"path", path.where}, path}}});
    tables_by_path_.emplace(path.text, name);
  }
  return {tables_by_path_.at(path.text), path.where};
}

const token& token_cursor::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

identifier token_cursor::take() {
  identifier taken{peek().text, here()};
  if (!at(token_kind::end)) ++next_;
  return taken;
}

std::size_t token_cursor::matching_tokens(std::string_view phrase, std::size_t ahead) const {
  for (std::size_t count = 1;; ++count) {
    const token& next = peek(ahead++);
    if (next.kind != token_kind::word && next.kind != token_kind::symbol) return 0;
    const std::size_t length = next.text.size();
    if (length > phrase.size() || (length < phrase.size() && phrase[length] != ' ')) return 0;
    if (!absl::EqualsIgnoreCase(next.text, {phrase.data(), length})) return 0;
    if (length == phrase.size()) return count;
    phrase.remove_prefix(length + 1);
  }
}

bool token_cursor::at(std::string_view phrase, std::size_t ahead) const {
  return matching_tokens(phrase, ahead) > 0;
}

bool token_cursor::at_any(std::initializer_list<std::string_view> phrases,
                          std::size_t ahead) const {
  const char initial = absl::ascii_toupper(static_cast<unsigned char>(peek(ahead).text[0]));
  return std::any_of(phrases.begin(), phrases.end(), [&](std::string_view phrase) {
    return phrase.starts_with(initial) && at(phrase, ahead);
  });
}

bool token_cursor::accept(std::string_view phrase) {
  const std::size_t count = matching_tokens(phrase, 0);
  next_ += count;
  return count > 0;
}

bool token_cursor::accept_any(std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return accept(phrase); });
}

void token_cursor::expect(std::string_view phrase) {
  if (!accept(phrase)) fail(phrase.size() == 1 ? in_quotes(phrase) : std::string(phrase));
}

identifier token_cursor::expect(token_kind kind, std::string_view what) {
  if (!at(kind)) fail(what);
  return take();
}

std::uint64_t token_cursor::expect_count(std::string_view what) {
  const std::string& digits = peek().text;
  const char* const last = digits.data() + digits.size();
  std::int64_t count = 0;
  const auto parsed = std::from_chars(digits.data(), last, count);
  if (!at(token_kind::number) || parsed.ec != std::errc() || parsed.ptr != last) fail(what);
  ++next_;
  return static_cast<std::uint64_t>(count);
}

bool token_cursor::at_name(std::size_t ahead) const {
  return at(token_kind::quoted_name, ahead) ||
         (at(token_kind::word, ahead) && !at_any(reserved, ahead));
}

identifier token_cursor::expect_name(std::string_view what) {
  if (!at_name()) fail(what);
  return take();
}

std::vector<identifier> token_cursor::expect_path(std::string_view what) {
  std::vector<identifier> path{expect_name(what)};
  while (at(".") && (at(token_kind::word, 1) || at(token_kind::quoted_name, 1))) {
    ++next_;
    path.push_back(take());
  }
  return path;
}

identifier token_cursor::expect_dotted_name(std::string_view what) {
  const location where = here();
  return {dotted(expect_path(what)), where};
}

std::optional<identifier> token_cursor::accept_alias() {
  if (accept("AS")) {
    if (at("FROM") || !(at(token_kind::word) || at(token_kind::quoted_name))) fail("a name");
    return take();
  }
  if (!at_name() || at_any(clause_starts) || at("EMIT CHANGES")) return std::nullopt;
  return take();
}

void token_cursor::fail(std::string_view what) const {
  std::string hint = misspelt_keyword(peek());
  // A misspelt keyword is often taken for an alias, so that the mistake shows a token later.
  if (hint.empty() && next_ > 0) hint = misspelt_keyword(tokens_[next_ - 1]);
  if (at(token_kind::end)) {
    throw user_error(fmt::format("expected {}, but the query ends", what), here(), hint);
  }
  if (hint.empty() && at(token_kind::word) && !at_name() && what.starts_with("a")) {
    hint = fmt::format("if that is a name, put it in double quotes: \"{}\"", peek().text);
  }
  throw user_error(fmt::format("expected {}, but found {}", what, in_quotes(peek().text)), here(),
                   hint);
}

token_cursor::level::level(token_cursor& in, std::size_t step)
    : in_(in), step_(step), outer_deepest_(in.deepest_) {
  check_nesting(in_.depth_ + step_, in_.max_nesting_, in_.here());
  in_.depth_ += step_;
  in_.deepest_ = in_.depth_;
}

token_cursor::level::~level() {
  in_.depth_ -= step_;
  in_.deepest_ = std::max(in_.deepest_, outer_deepest_);
}

void token_cursor::level::wrap() { check_nesting(++in_.deepest_, in_.max_nesting_, in_.here()); }

}  // namespace cep::sql
