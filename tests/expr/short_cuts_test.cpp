// Each short cut gives what the long way does.
#include <cmath>
#include <random>

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/decimal.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/regex.hpp"

namespace cep {
namespace {

std::string random_text(std::mt19937_64& luck, const std::vector<std::string>& pieces,
                        std::size_t most) {
  std::string made;
  for (std::size_t left = luck() % most; left > 0; --left) made += pieces[luck() % pieces.size()];
  return made;
}

TEST(short_cuts, find_the_occurrences_that_splitting_does) {
  std::mt19937_64 luck(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string whole = random_text(luck, {"a", "a", "b", "c"}, 70);
    const std::string part = "a" + random_text(luck, {"a", "b"}, 4);
    const std::vector<std::string> pieces = absl::StrSplit(whole, part);
    std::size_t at = 0;
    for (std::size_t skipped = 0; skipped < pieces.size(); at += part.size(), ++skipped) {
      at += pieces[skipped].size();
      ASSERT_EQ(find_occurrence(whole, part, skipped), at < whole.size() ? at : std::string::npos)
          << part << " in " << whole;
    }
  }
}

TEST(short_cuts, match_after_a_delimiter_where_re2_does) {
  std::mt19937_64 luck(2);
  for (const char* pattern :
       {"(&|^)id=([^&]*)", "[?&]id=(\\d+)", "(?:^|&|i)id", "(&|^)?id=", "[&?]+id", "(&)id=1|idid",
        "[i-k]d|d=", "(é|&)id", "[^&]id", "(&|$)i(d|$)", "[&]{2}id"}) {
    const regex ours = regex::parse(pattern);
    const RE2 theirs(pattern);
    for (int i = 0; i < 400; ++i) {
      const std::string whole =
          "&" + random_text(luck, {"&", "?", "id", "id=", "i", "1", "é", "xxxxxx"}, 12);
      const std::string_view searched = std::string_view(whole).substr(luck() % 2);
      const std::size_t from = std::min<std::size_t>(luck() % 3, searched.size());
      re2::StringPiece found;
      re2::StringPiece expected;
      const bool matches = theirs.Match({searched.data(), searched.size()}, from, searched.size(),
                                        RE2::UNANCHORED, &expected, 1);
      ASSERT_EQ(ours.search(searched, from, {&found, 1}), matches) << pattern << " in " << searched;
      ASSERT_TRUE(!matches || (found.data() == expected.data() && found.size() == expected.size()))
          << pattern << " in " << searched;
    }
  }
}

TEST(short_cuts, round_a_double_as_its_shortest_digits_are_rounded) {
  std::mt19937_64 luck(3);
  for (int i = 0; i < 30000; ++i) {
    const int scale = static_cast<int>(luck() % 21);
    const data_type type = decimal_type(i % 2 == 0 ? 38 : scale + 3, scale);
    // A half at this scale, or one of its nearest neighbours, or anything.
    double real = (static_cast<double>(luck() >> (luck() % 64)) + 0.5) / std::pow(10.0, scale);
    for (std::uint64_t left = luck() % 6; left > 0; --left)
      real = std::nextafter(real, i % 4 < 2 ? 0 : HUGE_VAL);
    if (i % 3 == 0) real *= -0.908;
    ASSERT_TRUE(to_decimal(real, type) == parse_decimal(format_value(real), type))
        << format_value(real) << " to " << scale << " places";
  }
  EXPECT_FALSE(to_decimal(NAN, decimal_type(10, 2)));
  EXPECT_FALSE(to_decimal(-HUGE_VAL, decimal_type(10, 2)));
}

TEST(short_cuts, call_once_for_each_row_what_several_branches_ask_for) {
  const schema columns{{"n"}};
  batch_builder rows(columns);
  for (std::int64_t n = 0; n < 9; ++n) rows.add_row({}, n);
  int calls = 0;
  const auto third = [&] {
    return make_call_of("third", make_function([&calls](std::int64_t n) { return ++calls, n % 3; }),
                        {make_column(columns, 0)}, {});
  };
  const auto is = [&](std::int64_t rest) { return make_call("=", {third(), make_constant(rest)}); };
  row_failures failures;
  const auto kept = evaluator(make_or({is(1), is(5), is(2)})).select(rows.finish(), failures);
  EXPECT_EQ(std::vector(kept.begin(), kept.end()), (std::vector<row_index>{1, 2, 4, 5, 7, 8}));
  EXPECT_EQ(calls, 9);
}

TEST(short_cuts, keep_the_nulls_of_selected_rows_and_the_text_of_each_second) {
  const schema columns{{"ts", data_type::timestamp}, {"n"}};
  column_builder times(data_type::timestamp);
  column_builder numbers(data_type::bigint);
  buffer<row_index> selected;
  for (row_index row = 0; row < 200; ++row) {
    const bool is_left_out = row % 7 == 3;
    is_left_out ? times.append_null() : times.append(from_nanos(row * 250'000'000L));
    is_left_out || row == 130 ? numbers.append_null() : numbers.append(row);
    if (!is_left_out) selected.push_back(row);
  }
  const batch rows({times.finish(), numbers.finish()}, {buffer<timestamp>(200, {}).share()});
  const auto written = [&](const char* format) {
    return make_call("date_format", {make_column(columns, 0), make_constant(std::string(format))});
  };
  row_failures failures;
  const batch result =
      projector({make_column(columns, 1), written("s"), written("s.SSS")}, column_mask(3, true))
          .project(rows.select(selected.share()), failures);
  ASSERT_EQ(result.size(), 171U);
  for (const row_index row : result.rows()) {
    const std::string second = std::to_string(row / 4);
    EXPECT_EQ(result.column_at(0).is_null(row), row == 130);
    EXPECT_EQ(result.column_at(1).text(row), second);
    EXPECT_EQ(result.column_at(2).text(row),
              (second + std::array{".000", ".250", ".500", ".750"}[row % 4]));
  }
}

}  // namespace
}  // namespace cep
