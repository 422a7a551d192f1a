// Functions on text. Positions and lengths count UTF-8 characters, from 1.
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <clocale>
#include <cwctype>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/text_building.hpp"

namespace cep {
namespace {

using std::int64_t;
using std::string_view;

constexpr int64_t all_the_rest = INT64_MAX;

/// `character` is one well-formed character, or a stray byte.
std::uint32_t code_point_of(string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char byte : character.substr(1)) {
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
}

/// Not the user's locale: results must be the same on every host.
locale_t unicode_locale() {
  static auto* const locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr) throw run_error("the C.UTF-8 locale is not installed");
  return locale;
}

template <bool Upper>
string_view append_in_case(std::string& out, string_view text) {
  const auto in_case = [](char each) {
    const bool changes = Upper ? each >= 'a' && each <= 'z' : each >= 'A' && each <= 'Z';
    return changes ? static_cast<char>(each ^ 0x20) : each;
  };
  if (std::ranges::all_of(text, [](char each) { return (each & 0x80) == 0; })) {
    out.resize(out.size() + text.size());
    std::ranges::transform(text, out.end() - std::ssize(text), in_case);
    return out;
  }
  while (!text.empty()) {
    const std::size_t length = leading_character_bytes(text);
    if (length == 1) {
      out += in_case(text[0]);
    } else {
      const std::uint32_t code = code_point_of(text.substr(0, length));
      append_character(out, (Upper ? towupper_l : towlower_l)(code, unicode_locale()));
    }
    text.remove_prefix(length);
  }
  return out;
}

string_view capitalise(std::string& out, string_view text) {
  bool in_word = false;
  while (!text.empty()) {
    const string_view character = text.substr(0, leading_character_bytes(text));
    (in_word ? append_lower_case : append_upper_case)(out, character);
    in_word = iswalnum_l(code_point_of(character), unicode_locale()) != 0;
    text.remove_prefix(character.size());
  }
  return out;
}

int64_t length_of(string_view text) { return static_cast<int64_t>(count_characters(text)); }

string_view take_left(string_view text, int64_t count) {
  return first_characters(text, static_cast<std::size_t>(std::max<int64_t>(count, 0)));
}

string_view drop_left(string_view text, int64_t count) {
  return text.substr(take_left(text, count).size());
}

string_view take_right(string_view text, int64_t count) {
  return drop_left(text, length_of(text) - std::max<int64_t>(count, 0));
}

/// As in the standard, positions before the first count towards the length. As in Flink, a negative
/// one is counted from the end.
fallible<string_view> substring(string_view text, int64_t from, int64_t count) {
  if (count < 0) return rejection{"negative length"};
  if (from < 0) from += length_of(text) + 1;
  if (from < 1) return take_left(text, count + from - (count + from > 0 ? 1 : 0));
  return take_left(drop_left(text, from - 1), count);
}

fallible<string_view> overlay(std::string& out, string_view text, string_view part, int64_t from,
                              int64_t count) {
  if (from < 1 || count < 0) return rejection{"position below 1 or negative length"};
  out.append(take_left(text, from - 1)).append(part);
  return string_view(out.append(drop_left(drop_left(text, from - 1), count)));
}

int64_t position_from(string_view part, string_view text, int64_t from) {
  from = std::max<int64_t>(from, 1);
  if (from > 1 && from - 1 > length_of(text)) return 0;
  const string_view rest = drop_left(text, from - 1);
  const std::size_t found = rest.find(part);
  return found == string_view::npos ? 0 : from + length_of(rest.substr(0, found));
}

string_view trim_left(string_view text, string_view characters) {
  while (!text.empty()) {
    const string_view first = text.substr(0, leading_character_bytes(text));
    if (characters.find(first) == string_view::npos) break;
    text.remove_prefix(first.size());
  }
  return text;
}

string_view last_character(string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && (static_cast<unsigned char>(text[start]) & 0xC0U) == 0x80U) --start;
  return text.substr(start);
}

string_view trim_right(string_view text, string_view characters) {
  while (!text.empty() && characters.find(last_character(text)) != string_view::npos) {
    text.remove_suffix(last_character(text).size());
  }
  return text;
}

string_view trim_both(string_view text, string_view characters) {
  return trim_left(trim_right(text, characters), characters);
}

string_view reverse(std::string& out, string_view text) {
  for (; !text.empty(); text.remove_suffix(last_character(text).size())) {
    out += last_character(text);
  }
  return out;
}

fallible<string_view> repeat(std::string& out, string_view text, int64_t times) {
  if (text.empty() || times <= 0) return string_view();
  if (static_cast<std::size_t>(times - 1) > max_text_growth / text.size()) return text_too_long;
  for (int64_t i = 0; i < times; ++i) out += text;
  return string_view(out);
}

template <bool OnLeft>
fallible<string_view> pad(std::string& out, string_view text, int64_t length, string_view filler) {
  const int64_t filler_length = length_of(filler);
  if (length <= length_of(text) || filler_length == 0) return take_left(text, length);
  const int64_t missing = length - length_of(text);
  if (repeat(out, filler, missing / filler_length).reason != nullptr) return text_too_long;
  out += take_left(filler, missing % filler_length);
  return string_view(OnLeft ? out.append(text) : out.insert(0, text));
}

fallible<string_view> replace(std::string& out, string_view text, string_view from,
                              string_view to) {
  if (from.empty()) return text;
  const std::size_t longest = text.size() + max_text_growth;
  for (auto found = text.find(from); found != string_view::npos; found = text.find(from)) {
    out.append(text.substr(0, found)).append(to);
    if (out.size() > longest) return text_too_long;
    text.remove_prefix(found + from.size());
  }
  return string_view(out.append(text));
}

/// A character of `from` that has none at its place in `to` is dropped.
string_view translate(std::string& out, string_view text, string_view from, string_view to) {
  while (!text.empty()) {
    const string_view character = text.substr(0, leading_character_bytes(text));
    const std::size_t found = from.find(character);
    out += found == string_view::npos
               ? character
               : take_left(drop_left(to, length_of(from.substr(0, found))), 1);
    text.remove_prefix(character.size());
  }
  return out;
}

/// Counts from 0.
std::optional<string_view> split_index(string_view text, string_view separator, int64_t index) {
  if (index < 0) return std::nullopt;
  if (separator.empty()) return index == 0 ? std::optional(text) : std::nullopt;
  if (index > 0) {
    const std::size_t found =
        find_occurrence(text, separator, static_cast<std::uint64_t>(index - 1));
    if (found == string_view::npos) return std::nullopt;
    text.remove_prefix(found + separator.size());
  }
  return text.substr(0, find_occurrence(text, separator));
}

/// Counts from 1, or from -1 at the end.
string_view split_part(string_view text, string_view separator, int64_t number) {
  if (number < 0) {
    number += 2;
    for (auto at = text.find(separator); !separator.empty() && at != string_view::npos; ++number) {
      at = text.find(separator, at + separator.size());
    }
  }
  return number < 1 ? string_view() : split_index(text, separator, number - 1).value_or("");
}

fallible<string_view> character_of(std::string& out, int64_t code) {
  if (code < 0 || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
    return rejection{"no such character"};
  }
  append_character(out, static_cast<std::uint32_t>(code));
  return string_view(out);
}

/// Joins the arguments that are not NULL, from the second on if the first is a separator.
scalar_function joining(bool separated) {
  const auto join = [separated, out = std::string()](kernel_call& call) mutable {
    for (std::size_t row = 0; row < call.count; ++row) {
      if (call.nulls[row] != 0) continue;
      out.clear();
      string_view separator;
      for (const cells& part : call.arguments.subspan(separated ? 1 : 0)) {
        if (part.is_null(row)) continue;
        out.append(separator).append(part.as<string_view>()[row]);
        if (separated) separator = call.arguments[0].as<string_view>()[row];
      }
      static_cast<string_view*>(call.results)[row] = call.memory->keep(out);
    }
  };
  scalar_function function{{{data_type::varchar}}, data_type::varchar, join, true};
  if (separated) function.parameters.push_back({data_type::varchar, nullptr, true});
  return function;
}

void add_joining(function_catalog& catalog, const char* name, bool separated) {
  catalog.add(name, joining(separated));
  catalog.add_rewrite(name, separated ? 2 : 1, SIZE_MAX,
                      [name](std::vector<expression> parts, const location& where) {
                        for (expression& part : parts) {
                          part = make_cast(part, data_type::varchar, where);
                        }
                        return make_call(name, std::move(parts), where);
                      });
}

void add_trimming(function_catalog& catalog, const char* name,
                  string_view (*trim)(string_view, string_view)) {
  catalog.add(name, make_function(trim));
  catalog.add(name, make_function([trim](string_view text) { return trim(text, " "); }));
}

void add_padding(function_catalog& catalog, const char* name, decltype(&pad<true>) padded) {
  catalog.add(name, make_text_function(padded));
  catalog.add(
      name, make_function([padded, out = std::string()](string_view text, int64_t length) mutable {
        out.clear();
        return padded(out, text, length, " ");
      }));
}

void add_slicing(function_catalog& catalog) {
  catalog.add("left", make_function(take_left));
  catalog.add("right", make_function(take_right));
  catalog.add("substring", make_function(substring));
  catalog.add("substring", make_function([](string_view text, int64_t from) {
                return substring(text, from, all_the_rest);
              }));
  catalog.add_alias("substr", "substring");
  catalog.add("overlay", make_text_function(overlay));
  catalog.add("overlay", make_text_function(+[](std::string& out, string_view text,
                                                string_view part, int64_t from) {
                return overlay(out, text, part, from, length_of(part));
              }));
  catalog.add("split_index", make_function(split_index));
  catalog.add("split_part", make_function(split_part));
  add_trimming(catalog, "trim", trim_both);
  add_trimming(catalog, "ltrim", trim_left);
  add_trimming(catalog, "rtrim", trim_right);
  catalog.add_alias("btrim", "trim");
}

void add_measuring(function_catalog& catalog) {
  catalog.add("char_length", make_function(length_of));
  catalog.add_alias("character_length", "char_length");
  catalog.add_alias("length", "char_length");
  catalog.add_alias("len", "char_length");
  catalog.add("octet_length",
              make_function([](string_view text) { return static_cast<int64_t>(text.size()); }));
  catalog.add("position", make_function(position_from));
  catalog.add("position", make_function([](string_view part, string_view text) {
                return position_from(part, text, 1);
              }));
  catalog.add_alias("locate", "position");
  catalog.add("instr", make_function([](string_view text, string_view part) {
                return position_from(part, text, 1);
              }));
  catalog.add_alias("strpos", "instr");
  catalog.add("ascii", make_function([](string_view text) -> int64_t {
                return text.empty() ? 0
                                    : code_point_of(text.substr(0, leading_character_bytes(text)));
              }));
}

}  // namespace

std::size_t leading_character_bytes(string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return 1;
  return std::max<std::size_t>(character_length(text), 1);
}

std::size_t find_occurrence(string_view text, string_view part, std::uint64_t skipped) {
  std::size_t from = 0;
#ifdef __SSE2__
  // Most texts are too short for the library's search to pay for its start. This tries sixteen
  // places at once, by the part's first and last bytes.
  constexpr std::size_t step = sizeof(__m128i);
  const auto places_of = [&](std::size_t at, char byte) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
    return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_set1_epi8(byte))));
  };
  if (text.size() + 1 >= part.size() + step) {
    const std::size_t last = text.size() + 1 - part.size() - step;
    for (std::size_t next = 0; next < last + step; next += step) {
      const std::size_t at = std::min(next, last);
      unsigned places = places_of(at, part.front()) & places_of(at + part.size() - 1, part.back());
      for (; places != 0; places &= places - 1) {
        const std::size_t found = at + static_cast<std::size_t>(std::countr_zero(places));
        if (found < from || (part.size() > 2 && !text.substr(found).starts_with(part))) continue;
        if (skipped-- == 0) return found;
        from = found + part.size();
      }
    }
    return string_view::npos;
  }
#endif
  for (;; from += part.size()) {
    from = text.find(part, from);
    if (from == string_view::npos || skipped-- == 0) return from;
  }
}

string_view append_lower_case(std::string& out, string_view text) {
  return append_in_case<false>(out, text);
}

string_view append_upper_case(std::string& out, string_view text) {
  return append_in_case<true>(out, text);
}

void add_text_functions(function_catalog& catalog) {
  add_slicing(catalog);
  add_measuring(catalog);
  add_joining(catalog, "||", false);
  add_joining(catalog, "concat", false);
  add_joining(catalog, "concat_ws", true);
  add_padding(catalog, "lpad", pad<true>);
  add_padding(catalog, "rpad", pad<false>);
  catalog.add("lower", make_text_function(append_lower_case));
  catalog.add("upper", make_text_function(append_upper_case));
  catalog.add("initcap", make_text_function(capitalise));
  catalog.add("reverse", make_text_function(reverse));
  catalog.add("repeat", make_text_function(repeat));
  catalog.add("replace", make_text_function(replace));
  catalog.add("translate", make_text_function(translate));
  catalog.add("chr", make_text_function(character_of));
}

}  // namespace cep
