// The indexes of one subject, held to a test of each filter against each value.
#include <array>
#include <limits>
#include <random>
#include <set>
#include <utility>

#include <gtest/gtest.h>

#include "libcep/data/batch.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/operators/rules/subject_index.hpp"

namespace cep::rule_sets {
namespace {

using hit_set = std::set<std::pair<std::uint32_t, row_index>>;

/// A NULL follows the values.
template <class Value, class Passes>
std::size_t expect_hits(const std::vector<row_test>& tests, const std::vector<Value>& values,
                        const Passes& passes) {
  subject_index index;
  for (std::uint32_t i = 0; i < tests.size(); ++i) index.add(tests[i], i);
  index.finish();
  hit_set expected;
  column_builder built(tests.front().subject.type());
  for (row_index row = 0; row < values.size(); ++row) {
    built.append(values[row]);
    for (std::uint32_t i = 0; i < tests.size(); ++i) {
      if (passes(tests[i], values[row])) expected.emplace(i, row);
    }
  }
  built.append_null();
  const shared_span<row_index> rows = all_rows(values.size() + 1);
  buffer<filter_hit> hits;
  index.find({built.finish(), rows, rows, hits});
  hit_set found;
  for (const filter_hit& each : hits) found.emplace(each.filter, each.row);
  EXPECT_EQ(found, expected);
  return found.size();
}

TEST(subject_indexes, find_values_prefixes_and_suffixes_of_any_length) {
  constexpr auto prefix = row_test::form::prefix;
  constexpr auto suffix = row_test::form::suffix;
  std::size_t hits = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937_64 dice(seed);
    const auto some_text = [&](std::size_t longest) {
      std::string text(dice() % (longest + 1), 'a');
      for (char& each : text) each = "ab\xff"[dice() % 3];
      return text;
    };
    std::vector<row_test> tests;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i <= seed; ++i) {
      const std::string text = std::string(seed % 4 * 3, 'b') + some_text(seed % 3 * 6 + 2);
      tests.push_back({make_column(0, data_type::varchar, "s"),
                       std::array{row_test::form::texts, prefix, suffix}[dice() % 3],
                       {},
                       {text}});
      texts.insert(texts.end(), {text, text + some_text(9), some_text(9) + text, some_text(20)});
    }
    hits += expect_hits(tests, std::vector<std::string_view>(texts.begin(), texts.end()),
                        [](const row_test& test, std::string_view text) {
                          return test.is == prefix   ? text.starts_with(test.texts[0])
                                 : test.is == suffix ? text.ends_with(test.texts[0])
                                                     : text == test.texts[0];
                        });
  }
  EXPECT_GT(hits, 1'000U);
}

TEST(subject_indexes, find_ranges_that_are_close_or_far_apart) {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  std::size_t hits = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 dice(seed);
    const auto some_word = [&] {
      const std::uint64_t spread = seed % 3 == 0 ? 5 : seed % 3 == 1 ? 14 : 3 + dice() % 60;
      return static_cast<std::int64_t>(dice()) >> (64 - spread);
    };
    std::vector<row_test> tests;
    std::vector<std::int64_t> words{lowest, highest};
    for (std::size_t i = 0; i <= seed; ++i) {
      const std::int64_t from = some_word();
      const std::int64_t to = some_word();
      tests.push_back({make_column(0, data_type::bigint, "v"),
                       row_test::form::range,
                       {dice() % 4 == 0 ? lowest : from, dice() % 4 == 0 ? highest : to}});
      words.insert(words.end(), {from - 1, from, to, to + 1, some_word()});
    }
    hits += expect_hits(tests, words, [](const row_test& test, std::int64_t word) {
      return test.words[0] <= word && word <= test.words[1];
    });
  }
  EXPECT_GT(hits, 1'000U);
}

}  // namespace
}  // namespace cep::rule_sets
