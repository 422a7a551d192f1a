#include "libcep/diagnostics/wording.hpp"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>

namespace cep {
namespace {

constexpr std::size_t max_quoted_characters = 200;
constexpr std::size_t max_listed_candidates = 16;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

bool is_control(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  if (first == 0xC2) return static_cast<unsigned char>(character[1]) < 0xA0;
  return first < 0x20 || first == 0x7F;
}

std::string escaped(char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  constexpr std::string_view digits = "0123456789abcdef";
  const auto code = static_cast<unsigned char>(byte);
  return {'\\', 'x', digits[code >> 4U], digits[code & 0xFU]};
}

/// Edits between two names, ignoring case; a swap of neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return absl::ascii_tolower(static_cast<unsigned char>(from[i])) ==
           absl::ascii_tolower(static_cast<unsigned char>(to[j]));
  };
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> previous(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, previous[j + 1] + 1, previous[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
      }
    }
    older.swap(previous);
    previous.swap(row);
  }
  return previous.back();
}

}  // namespace

std::size_t count_characters(std::string_view text) {
  return text.size() -
         static_cast<std::size_t>(std::count_if(text.begin(), text.end(), continues_character));
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    if (!continues_character(text[end]) && count-- == 0) break;
  }
  return text.substr(0, end);
}

std::size_t character_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  if (!std::all_of(text.data() + 1, text.data() + length, continues_character)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
  const bool no_character = (first == 0xED && second > 0x9F) || (first == 0xF4 && second > 0x8F);
  return overlong || no_character ? 0 : length;
}

void append_character(std::string& out, std::uint32_t code) {
  const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const std::uint32_t marker = trailing == 0 ? 0 : 0xFF80U >> trailing;
  out += static_cast<char>(marker | code >> (6 * trailing));
  for (unsigned i = trailing; i-- > 0;) out += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

std::string printable(std::string_view text, std::size_t max_characters) {
  std::string shown;
  for (; !text.empty() && max_characters > 0; --max_characters) {
    const std::size_t length = character_length(text);
    const auto character = text.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_control(character)) {
      for (const char byte : character) shown += escaped(byte);
    } else {
      shown += character;
    }
    text.remove_prefix(character.size());
  }
  return text.empty() ? shown : shown + "...";
}

std::string in_quotes(std::string_view text) {
  return "'" + printable(text, max_quoted_characters) + "'";
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates) {
  name = name.substr(0, max_quoted_characters);
  const std::string* nearest = nullptr;
  std::size_t fewest_edits = std::max<std::size_t>(1, (name.size() + 1) / 3) + 1;
  for (const auto& candidate : candidates) {
    const auto edits = edit_distance(name, candidate.substr(0, max_quoted_characters));
    if (edits >= fewest_edits) continue;
    fewest_edits = edits;
    nearest = &candidate;
  }
  if (nearest != nullptr) return "did you mean " + in_quotes(*nearest) + "?";
  std::string list;
  for (std::size_t i = 0; i < std::min(candidates.size(), max_listed_candidates); ++i) {
    list += (i == 0 ? "expected one of: " : ", ") + printable(candidates[i], max_quoted_characters);
  }
  return candidates.size() > max_listed_candidates ? list + ", ..." : list;
}

}  // namespace cep
