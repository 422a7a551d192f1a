#include "libcep/operators/rules/row_test.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "libcep/data/row_key.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/expr/function_catalog.hpp"

namespace cep::rule_sets {
namespace {

using test_form = row_test::form;
using test_list = std::vector<row_test>;

constexpr std::int64_t lowest_word = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t highest_word = std::numeric_limits<std::int64_t>::max();
/// Below this, a BIGINT and a DOUBLE convert to each other's whole numbers exactly.
constexpr double exact_limit = 0x1p53;

bool is_known(const expression& part) {
  return part.as_constant() != nullptr && !is_null(*part.as_constant());
}

/// The second of two arguments, if that is a constant text.
const std::string* pattern_of(const expression& call) {
  const auto& arguments = call.arguments();
  if (arguments.size() != 2 || arguments[0].type() != data_type::varchar) return nullptr;
  return std::get_if<std::string>(arguments[1].as_constant());
}

bool is_regex_test(const expression& call) {
  return call.is_call("regexp_like") || call.is_call("regexp_full_match");
}

/// Whether the outermost step gives a result for any arguments.
bool is_total(const expression& part) {
  constexpr std::array<std::string_view, 22> total_functions{"=",
                                                             "<>",
                                                             "<",
                                                             "<=",
                                                             ">",
                                                             ">=",
                                                             "in",
                                                             "not",
                                                             "is null",
                                                             "is not null",
                                                             "is true",
                                                             "is not true",
                                                             "is false",
                                                             "is not false",
                                                             "lower",
                                                             "upper",
                                                             "starts_with",
                                                             "ends_with",
                                                             "contains",
                                                             "length",
                                                             "is distinct from",
                                                             "is not distinct from"};
  if (part.kind() == expression_kind::cast) {
    return part.type() == data_type::real && part.arguments()[0].type() == data_type::bigint;
  }
  if (part.kind() != expression_kind::call) return true;
  if (part.is_call("like") || part.is_call("ilike") || is_regex_test(part)) {
    return pattern_of(part) != nullptr;
  }
  if (part.is_call("%")) {
    const auto* divisor = std::get_if<std::int64_t>(part.arguments()[1].as_constant());
    return divisor != nullptr && *divisor > 0;
  }
  return std::ranges::count(total_functions, part.name()) > 0;
}

bool may_fail(const expression& part) {
  return !is_total(part) || std::ranges::any_of(part.arguments(), may_fail);
}

bool calls_any_of(const expression& part, const function_catalog& functions) {
  return (part.kind() == expression_kind::call && functions.has_own(part.name())) ||
         std::ranges::any_of(part.arguments(),
                             [&](const expression& each) { return calls_any_of(each, functions); });
}

/// The constant as a column of one row holds it.
column held_form(const expression& constant) {
  const batch one_row({}, {buffer<timestamp>(1, start_of_time).share()});
  row_failures none;
  return evaluator(constant).evaluate(one_row, none);
}

/// The key words of a type that lie nearest to a constant, on each side. They may be equal to it.
struct nearest_words {
  std::int64_t below;
  std::int64_t above;
};

std::optional<nearest_words> words_around(const expression& constant, data_type type) {
  const auto exactly = [](std::int64_t word) { return nearest_words{word, word}; };
  const auto* whole = std::get_if<std::int64_t>(constant.as_constant());
  const auto* real = std::get_if<double>(constant.as_constant());
  if (type == data_type::bigint && whole != nullptr) return exactly(*whole);
  if (type == data_type::real && real != nullptr) return exactly(to_key_word(*real));
  if (type == data_type::real && whole != nullptr) {
    const auto converted = static_cast<double>(*whole);
    if (std::abs(converted) < exact_limit) return exactly(to_key_word(converted));
  }
  if (type == data_type::bigint && real != nullptr && std::abs(*real) < exact_limit) {
    return nearest_words{static_cast<std::int64_t>(std::floor(*real)),
                         static_cast<std::int64_t>(std::ceil(*real))};
  }
  if (constant.type() != type || !holds_integers(type)) return std::nullopt;
  return exactly(held_form(constant).integers()[0]);
}

test_list membership_test(const expression& subject, std::span<const expression> items) {
  const data_type type = subject.type();
  row_test test{subject, holds_bytes(type) ? test_form::texts : test_form::words};
  test.is_exact = (type == data_type::varchar || holds_integers(type)) &&
                  std::ranges::all_of(items, [&](const auto& each) { return each.type() == type; });
  for (const expression& item : items) {
    if (!is_known(item)) return {};
    if (!holds_bytes(type)) {
      const auto nearest = words_around(item, type);
      if (!nearest) return {};
      test.words.push_back(nearest->below);
    } else if (item.type() != type) {
      return {};
    } else if (type == data_type::varchar) {
      test.texts.push_back(std::get<std::string>(*item.as_constant()));
    } else {
      test.texts.emplace_back(held_form(item).text(0));
    }
  }
  std::ranges::sort(test.words);
  std::ranges::sort(test.texts);
  return {std::move(test)};
}

test_list comparison_test(const expression& call) {
  const bool is_mirrored = is_known(call.arguments()[0]);
  const expression& subject = call.arguments()[is_mirrored ? 1 : 0];
  const expression& limit = call.arguments()[is_mirrored ? 0 : 1];
  if (call.is_call("=")) return membership_test(subject, {&limit, 1});
  const auto nearest = is_known(limit) ? words_around(limit, subject.type()) : std::nullopt;
  if (!nearest) return {};
  const bool is_strict = call.name().size() == 1;
  const bool is_exact = holds_integers(subject.type()) && limit.type() == subject.type() &&
                        nearest->below > lowest_word && nearest->above < highest_word;
  if (call.name().starts_with('>') != is_mirrored) {
    const auto lowest = is_strict ? std::min(nearest->below, highest_word - 1) + 1 : nearest->above;
    return {{subject, test_form::range, {lowest, highest_word}, {}, is_exact}};
  }
  const auto highest = is_strict ? std::max(nearest->above, lowest_word + 1) - 1 : nearest->below;
  return {{subject, test_form::range, {lowest_word, highest}, {}, is_exact}};
}

row_test text_test(const expression& subject, test_form form, std::string text, bool is_exact) {
  return {subject, form, {}, {std::move(text)}, is_exact};
}

/// Its first literal piece, and the longest of the others.
test_list like_tests(const expression& subject, const std::string& pattern) {
  const std::vector<std::string> pieces = absl::StrSplit(pattern, absl::ByAnyChar("%_"));
  if (pieces.size() == 1) return {text_test(subject, test_form::texts, pattern, true)};
  test_list tests;
  if (!pieces[0].empty())
    tests.push_back(text_test(subject, test_form::prefix, pieces[0], pattern == pieces[0] + "%"));
  const auto longest = std::ranges::max_element(pieces.begin() + 1, pieces.end(), {},
                                                [](const auto& each) { return each.size(); });
  if (longest->empty()) return tests;
  tests.push_back(longest + 1 == pieces.end()
                      ? text_test(subject, test_form::suffix, *longest, pattern == "%" + *longest)
                      : text_test(subject, test_form::search, RE2::QuoteMeta(*longest), false));
  return tests;
}

/// Plain text with an anchor needs no automaton.
row_test regex_test(const expression& call, const std::string& pattern) {
  const expression& subject = call.arguments()[0];
  auto [at_start, text, rest] = literal_start_of(pattern);
  const bool is_whole = call.is_call("regexp_full_match");
  const bool at_end = is_whole || rest == "$";
  at_start = at_start || is_whole;
  if ((!rest.empty() && rest != "$") || (!at_start && !at_end))
    return text_test(subject, test_form::search, pattern, false);
  const test_form form = !at_end    ? test_form::prefix
                         : at_start ? test_form::texts
                                    : test_form::suffix;
  return text_test(subject, form, std::move(text), true);
}

/// Tests that each follow from a condition. It can fail only if their subject does.
test_list tests_in(const expression& condition) {
  if (condition.kind() != expression_kind::call || condition.arguments().size() < 2) return {};
  const expression& subject = condition.arguments()[0];
  const std::string& name = condition.name();
  if (name == "in") return membership_test(subject, std::span(condition.arguments()).subspan(1));
  if (name == "=" || name == "<" || name == "<=" || name == ">" || name == ">=") {
    return comparison_test(condition);
  }
  const std::string* text = pattern_of(condition);
  if (text == nullptr) return {};
  if (name == "like") return like_tests(subject, *text);
  if (name == "ilike") {
    const expression lowered = make_call("lower", {condition.arguments()[1]});
    test_list tests =
        like_tests(make_call("lower", {subject}), std::get<std::string>(*lowered.as_constant()));
    for (row_test& each : tests) each.is_exact = false;
    return tests;
  }
  if (name == "starts_with") return {text_test(subject, test_form::prefix, *text, true)};
  if (name == "ends_with") return {text_test(subject, test_form::suffix, *text, true)};
  if (is_regex_test(condition)) return {regex_test(condition, *text)};
  if (name != "contains") return {};
  return {text_test(subject, test_form::search, RE2::QuoteMeta(*text), false)};
}

/// Adds a clause of one test, or narrows a range that is there.
void add_test(row_test test, std::vector<test_clause>& clauses) {
  for (test_clause& each : clauses) {
    row_test& known = each.front();
    if (each.size() > 1 || test.is != test_form::range || known.is != test_form::range ||
        known.subject != test.subject) {
      continue;
    }
    known.words = {std::max(known.words[0], test.words[0]),
                   std::min(known.words[1], test.words[1])};
    return;
  }
  clauses.emplace_back().push_back(std::move(test));
}

/// A clause from each side of an OR that cannot fail; nothing if a side has none.
test_clause clause_for_any(const std::vector<expression>& sides) {
  const auto breadth = [](const test_clause& clause) {
    const test_form form = clause.front().is;
    return form == test_form::words || form == test_form::texts ? 0 : 1;
  };
  test_clause any;
  for (const expression& side : sides) {
    const std::vector<test_clause> clauses = tests_of(side, nullptr).clauses;
    if (clauses.empty()) return {};
    const test_clause& narrowest = *std::ranges::min_element(clauses, {}, breadth);
    any.insert(any.end(), narrowest.begin(), narrowest.end());
  }
  return any;
}

}  // namespace

filter_tests tests_of(const expression& filter, const function_catalog* functions) {
  filter_tests all;
  for (const expression& condition : conjuncts(filter)) {
    if (functions != nullptr && calls_any_of(condition, *functions))
      return {std::move(all.clauses), false};
    test_list tests = tests_in(condition);
    all.are_exact = all.are_exact && std::ranges::any_of(tests, &row_test::is_exact);
    for (row_test& test : tests) add_test(std::move(test), all.clauses);
    // It rejects rows whatever the conditions after it say, so those can keep none from it.
    if (may_fail(condition)) return {std::move(all.clauses), false};
    if (condition.kind() != expression_kind::disjunction) continue;
    if (test_clause any = clause_for_any(condition.arguments()); !any.empty()) {
      all.clauses.push_back(std::move(any));
    }
  }
  return all;
}

literal_start literal_start_of(std::string_view pattern) {
  if (pattern.find('|') != std::string_view::npos) return {.rest = pattern};
  literal_start start{pattern.starts_with('^')};
  std::size_t i = start.is_anchored ? 1 : 0;
  for (; i < pattern.size(); ++i) {
    const auto is_at = [&](std::string_view any) { return any.find(pattern[i]) < any.size(); };
    if (is_at("\\") && i + 1 < pattern.size() &&
        absl::ascii_ispunct(static_cast<unsigned char>(pattern[i + 1]))) {
      ++i;
    } else if (!absl::ascii_isprint(static_cast<unsigned char>(pattern[i])) ||
               is_at("\\.[()^$*+?{")) {
      break;
    }
    start.text += pattern[i];
  }
  start.rest = pattern.substr(i);
  return start;
}

}  // namespace cep::rule_sets
