// LIKE and regular expressions. Neither backtracks without bound.
#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <re2/re2.h>

#include "libcep/data/nested.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/regex.hpp"
#include "libcep/expr/text_building.hpp"

namespace cep {
namespace {

using std::int64_t;
using std::string_view;

class like_pattern {
 public:
  /// `escape` is one character, or empty for none.
  like_pattern(string_view pattern, string_view escape) {
    if (count_characters(escape) > 1) {
      throw user_error("ESCAPE takes one character, not " + in_quotes(escape));
    }
    while (!pattern.empty()) {
      const bool escaped = !escape.empty() && pattern.starts_with(escape);
      if (escaped) pattern.remove_prefix(escape.size());
      if (pattern.empty()) throw user_error("a LIKE pattern ends with its ESCAPE character");
      add(pattern.substr(0, leading_character_bytes(pattern)), escaped);
      pattern.remove_prefix(leading_character_bytes(pattern));
    }
  }

  /// Taking each stretch at its first fit leaves the most room for the rest.
  bool matches(string_view text) const {
    std::size_t at = fit(stretches_.front(), text, 0);
    if (stretches_.size() == 1) return at == text.size();
    for (std::size_t i = 1; i < stretches_.size() && at != no_fit; ++i) {
      at = search(stretches_[i], text, at, i + 1 == stretches_.size());
    }
    return at != no_fit;
  }

 private:
  static constexpr std::size_t no_fit = string_view::npos;

  /// What lies between two `%`: literal pieces, with one `_` between each and the next.
  using stretch = std::vector<std::string>;

  void add(string_view character, bool escaped) {
    if (!escaped && character == "%") {
      stretches_.emplace_back(1);
    } else if (!escaped && character == "_") {
      stretches_.back().emplace_back();
    } else {
      stretches_.back().back() += character;
    }
  }

  /// Where the stretch ends if it starts at `at`.
  static std::size_t fit(const stretch& pieces, string_view text, std::size_t at) {
    for (const std::string& piece : pieces) {
      if (&piece != &pieces.front()) {
        if (at == text.size()) return no_fit;
        at += leading_character_bytes(text.substr(at));
      }
      if (!text.substr(at).starts_with(piece)) return no_fit;
      at += piece.size();
    }
    return at;
  }

  static std::size_t search(const stretch& pieces, string_view text, std::size_t at, bool is_last) {
    if (is_last && pieces.size() == 1) {
      return text.substr(at).ends_with(pieces.front()) ? text.size() : no_fit;
    }
    while ((at = text.find(pieces.front(), at)) < text.size()) {
      const std::size_t end = fit(pieces, text, at);
      if (is_last ? end == text.size() : end != no_fit) return end;
      at += leading_character_bytes(text.substr(at));
    }
    return at == no_fit ? no_fit : fit(pieces, text, at);
  }

  std::vector<stretch> stretches_{stretch(1)};
};

/// Keeps the last pattern, which is nearly always a constant.
struct like_matcher {
  bool operator()(string_view text, string_view pattern, string_view escape) {
    if (!compiled || pattern != last_pattern || escape != last_escape) {
      std::string lower_pattern;
      std::string lower_escape;
      compiled = ignores_case ? like_pattern(append_lower_case(lower_pattern, pattern),
                                             append_lower_case(lower_escape, escape))
                              : like_pattern(pattern, escape);
      last_pattern = pattern;
      last_escape = escape;
    }
    lowered.clear();
    return compiled->matches(ignores_case ? append_lower_case(lowered, text) : text);
  }

  bool ignores_case = false;
  std::optional<like_pattern> compiled;
  std::string last_pattern;
  std::string last_escape;
  std::string lowered;
};

void add_like(function_catalog& catalog, const char* name, bool ignores_case) {
  catalog.add(name, make_function(like_matcher{ignores_case}));
  catalog.add(name, make_function([matches = like_matcher{ignores_case}](
                                      string_view text, string_view pattern) mutable {
                return matches(text, pattern, {});
              }));
}

constexpr rejection no_such_group{"no such group"};

fallible<std::optional<string_view>> extract(string_view text, const regex& pattern,
                                             int64_t group) {
  if (group < 0 || group > pattern.group_count()) return no_such_group;
  const auto count = static_cast<std::size_t>(group) + 1;
  regex::groups few;
  std::vector<re2::StringPiece> many(count > few.size() ? count : 0);
  const std::span found(many.empty() ? few.data() : many.data(), count);
  if (!pattern.search(text, 0, found) || found.back().data() == nullptr) return {std::nullopt};
  return {string_view(found.back().data(), found.back().size())};
}

/// $1 and \1 stand for a group, and a backslash keeps any other character as it is.
bool append_replacement(std::string& out, string_view replacement,
                        std::span<const re2::StringPiece> found) {
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    const char next = i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    if ((replacement[i] == '$' || replacement[i] == '\\') && next >= '0' && next <= '9') {
      const auto group = static_cast<std::size_t>(replacement[++i] - '0');
      if (group >= found.size()) return false;
      out += string_view(found[group].data(), found[group].size());
    } else {
      out += replacement[replacement[i] == '\\' && next != '\0' ? ++i : i];
    }
  }
  return true;
}

fallible<string_view> replace_all(std::string& out, string_view text, const regex& pattern,
                                  string_view replacement) {
  regex::groups groups;
  const bool needs_groups = replacement.find_first_of("$\\") != string_view::npos;
  const auto found = std::span(groups).first(
      needs_groups ? std::min(groups.size(), static_cast<std::size_t>(pattern.group_count()) + 1)
                   : 1);
  std::optional<rejection> failure;
  std::size_t copied = 0;
  pattern.for_each_match(text, found, [&](std::size_t start) {
    out += text.substr(copied, start - copied);
    copied = start + found[0].size();
    if (!append_replacement(out, replacement, found)) failure = no_such_group;
    if (out.size() > text.size() + max_text_growth) failure = text_too_long;
    return !failure;
  });
  if (failure) return *failure;
  return string_view(out.append(text.substr(copied)));
}

int64_t count_matches(string_view text, const regex& pattern) {
  re2::StringPiece found;
  int64_t count = 0;
  pattern.for_each_match(text, {&found, 1}, [&](std::size_t /*start*/) { return ++count > 0; });
  return count;
}

/// A group of each match; or, with `splits`, what lies around the matches.
raw_kernel listing_matches(bool splits) {
  return [splits, last = std::string(), pattern = std::shared_ptr<const regex>()](
             const raw_arguments& in, raw_result& out) mutable {
    if (!pattern || last != in[1]) {
      pattern = std::make_shared<const regex>(regex::parse(in[1]));
      last = in[1];
    }
    const auto group = in.all.size() > 2 ? from_raw<int64_t>(in[2]) : 0;
    if (group < 0 || group > pattern->group_count()) throw user_error(no_such_group.reason);
    std::vector<re2::StringPiece> found(static_cast<std::size_t>(group) + 1);
    std::size_t count = 0;
    std::size_t passed = 0;
    pattern->for_each_match(in[0], found, [&](std::size_t start) {
      if (splits && found[0].empty() && (start == passed || start == in[0].size())) return true;
      const string_view item = splits ? in[0].substr(passed, start - passed)
                                      : string_view(found.back().data(), found.back().size());
      append_item(out.bytes, data_type::varchar,
                  splits || item.data() != nullptr ? raw_value(item) : std::nullopt);
      passed = start + found[0].size();
      return ++count <= max_nested_items;
    });
    if (splits) append_item(out.bytes, data_type::varchar, in[0].substr(passed));
    if (count + (splits ? 1 : 0) > max_nested_items) out.fault = too_many_items;
  };
}

}  // namespace

void add_text_search_functions(function_catalog& catalog) {
  add_like(catalog, "like", false);
  add_like(catalog, "ilike", true);
  catalog.add("starts_with", make_function([](string_view text, string_view part) {
                return text.starts_with(part);
              }));
  catalog.add("ends_with", make_function([](string_view text, string_view part) {
                return text.ends_with(part);
              }));
  catalog.add("contains", make_function([](string_view text, string_view part) {
                return text.find(part) != string_view::npos;
              }));
  catalog.add_alias("startswith", "starts_with");
  catalog.add_alias("endswith", "ends_with");

  catalog.add("regexp_like", make_function([](string_view text, const regex& pattern) {
                return pattern.search(text, 0, {});
              }));
  catalog.add_alias("regexp", "regexp_like");
  catalog.add_alias("regexp_matches", "regexp_like");
  catalog.add("regexp_full_match", make_function([](string_view text, const regex& pattern) {
                return pattern.matches_whole(text);
              }));
  catalog.add("regexp_extract", make_function(extract));
  catalog.add("regexp_extract", make_function([](string_view text, const regex& pattern) {
                return extract(text, pattern, 0);
              }));
  catalog.add_alias("regexp_substr", "regexp_extract");
  catalog.add("regexp_replace", make_text_function(replace_all));
  catalog.add("regexp_count", make_function(count_matches));

  const data_type texts = array_type(data_type::varchar);
  const scalar_function::parameter text{data_type::varchar};
  catalog.add("regexp_extract_all", make_raw_function({text, text}, texts, listing_matches(false)));
  catalog.add("regexp_extract_all",
              make_raw_function({text, text, {data_type::bigint}}, texts, listing_matches(false)));
  catalog.add("regexp_split_to_array",
              make_raw_function({text, text}, texts, listing_matches(true)));
}

}  // namespace cep
