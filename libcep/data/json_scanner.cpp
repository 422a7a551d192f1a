#include "libcep/data/json_scanner.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::string_view escape_letters = "\"\\bfnrt/";
constexpr std::string_view escaped_bytes = "\"\\\b\f\n\r\t/";
constexpr std::size_t unit_escape_bytes = 6;

/// The UTF-16 unit of the \uXXXX that the text begins with.
std::optional<std::uint32_t> escaped_unit(std::string_view text) {
  if (text.size() < unit_escape_bytes || !text.starts_with("\\u")) return std::nullopt;
  std::uint32_t unit = 0;
  const char* const end = text.data() + unit_escape_bytes;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional(unit)
                                                                    : std::nullopt;
}

std::uint32_t take_escaped_character(std::string_view& text) {
  constexpr std::uint32_t replacement = 0xFFFD;
  const std::uint32_t first = escaped_unit(text).value_or(replacement);
  text.remove_prefix(std::min(text.size(), unit_escape_bytes));
  if (first < 0xD800 || first >= 0xE000) return first;
  const std::uint32_t second = escaped_unit(text).value_or(0);
  if (first >= 0xDC00 || second < 0xDC00 || second >= 0xE000) return replacement;
  text.remove_prefix(unit_escape_bytes);
  return 0x10000 + ((first - 0xD800) << 10U) + (second - 0xDC00);
}

}  // namespace

const char* describe(json_fault fault) {
  switch (fault) {
    case json_fault::number: return "not valid JSON: a number is malformed";
    case json_fault::open_string: return "not valid JSON: a string is not closed";
    case json_fault::not_utf8: return "not UTF-8; if it is in another encoding, set 'encoding'";
    case json_fault::too_deep: return "the JSON is nested too deeply";
    case json_fault::syntax: break;
  }
  return "not valid JSON";
}

const char* json_scanner::finish_string(const char* from) {
  for (;; from = skip_plain_text(from)) {
    const std::string_view rest(from, end_);
    if (rest.empty() || rest[0] == '\n' || rest[0] == '\r') return fail(json_fault::open_string);
    if (rest[0] == '"') return from + 1;
    if (rest[0] == '\\') {
      const bool is_letter = escape_letters.find(at(from + 1)) != std::string_view::npos;
      if (!is_letter && !escaped_unit(rest)) return fail(json_fault::syntax);
      from += is_letter ? 2 : unit_escape_bytes;
    } else if (const std::size_t length = character_length(rest); length > 1) {
      from += length;
    } else {
      return fail(length == 0 ? json_fault::not_utf8 : json_fault::syntax);
    }
  }
}

const char* json_scanner::skip_other(const char* from, int depth) {
  const bool is_object = at(from) == '{';
  if (!is_object && at(from) != '[') {
    for (const std::string_view word : {"null", "true", "false"}) {
      if (std::string_view(from, end_).starts_with(word)) return from + word.size();
    }
    return fail(json_fault::syntax);
  }
  if (depth >= max_json_depth) return fail(json_fault::too_deep);
  const char closing = is_object ? '}' : ']';
  from = skip_space(from + 1);
  if (at(from) == closing) return from + 1;
  for (;; from = skip_space(from + 1)) {
    if (is_object) {
      if (at(from) != '"') return fail(json_fault::syntax);
      if (from = skip_string(from); from == nullptr) return nullptr;
      if (from = skip_space(from); at(from) != ':') return fail(json_fault::syntax);
      from = skip_space(from + 1);
    }
    if (from = skip_value(from, depth + 1); from == nullptr) return nullptr;
    if (from = skip_space(from); at(from) == closing) return from + 1;
    if (at(from) != ',') return fail(json_fault::syntax);
  }
}

std::string_view valid_json(std::string_view text) {
  json_scanner scanner(text);
  const char* const start = scanner.skip_space(text.data());
  const char* const end = scanner.skip_value(start);
  if (end == nullptr || scanner.skip_space(end) != scanner.end()) return {};
  return {start, end};
}

bool json_parts::next() {
  if (at_ + 1 >= scanner_.end()) return false;
  const char* start = scanner_.skip_space(at_ + 1);
  if (start + 1 == scanner_.end()) return false;
  if (is_object_) {
    key_ = {start, scanner_.skip_string(start)};
    start = scanner_.skip_space(scanner_.skip_space(key_.end()) + 1);
  }
  value_ = {start, scanner_.skip_value(start)};
  at_ = scanner_.skip_space(value_.end());
  return true;
}

std::string_view json_string_text(std::string_view quoted, std::string& scratch) {
  std::string_view text = quoted.substr(1, quoted.size() - 2);
  std::size_t escape = text.find('\\');
  if (escape == std::string_view::npos) return text;
  scratch.clear();
  for (; escape != std::string_view::npos; escape = text.find('\\')) {
    scratch += text.substr(0, escape);
    text.remove_prefix(escape);
    if (text[1] == 'u') {
      append_character(scratch, take_escaped_character(text));
    } else {
      scratch += escaped_bytes[escape_letters.find(text[1])];
      text.remove_prefix(2);
    }
  }
  return scratch += text;
}

std::string_view json_value_text(std::string_view json, std::string& scratch) {
  if (json[0] == '"') return json_string_text(json, scratch);
  if (json[0] != '[' && json[0] != '{') return json;
  scratch.clear();
  append_minified_json(scratch, json);
  return scratch;
}

void append_minified_json(std::string& out, std::string_view json) {
  json_scanner scanner(json);
  std::string scratch;
  for (const char* from = json.data(); from < scanner.end(); from = scanner.skip_space(from)) {
    if (*from != '"') {
      out += *from++;
      continue;
    }
    const std::string_view quoted(from, scanner.skip_string(from));
    from = quoted.end();
    if (quoted.find('\\') != std::string_view::npos) {
      append_json_string(out, json_string_text(quoted, scratch));
    } else {
      out += quoted;
    }
  }
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const char first = text[0];
    const std::size_t length = static_cast<signed char>(first) >= 0 ? 1 : character_length(text);
    if (length == 0) {
      out += "\\ufffd";
    } else if (length > 1 || (first >= ' ' && first != '"' && first != '\\')) {
      out += text.substr(0, length);
    } else if (const auto known = escaped_bytes.find(first); known != std::string_view::npos) {
      out.append(1, '\\') += escape_letters[known];
    } else {
      out += fmt::format("\\u{:04x}", int{first});
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

}  // namespace cep
