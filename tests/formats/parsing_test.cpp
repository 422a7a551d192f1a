// Properties of the reading path: kernels against the general rules and against the C library,
// chunk boundaries, limits, and compressed input.
#include <array>
#include <cstdlib>
#include <random>

#include <gtest/gtest.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "tests/formats/read_text.hpp"

namespace cep {
namespace {

using row_list = std::vector<std::string>;

read_options declaring(schema columns) {
  read_options options{.declared = std::move(columns), .declares_all = true};
  test::set_option(options, "header", false);
  test::set_option(options, "separator", std::string(","));
  return options;
}

std::string digits(std::mt19937_64& random, std::size_t count) {
  std::string text(count, '0');
  for (char& digit : text) digit = static_cast<char>('0' + random() % 10);
  return text;
}

TEST(number_kernels, agree_with_the_c_library_at_every_length) {
  std::mt19937_64 random(1);
  for (std::size_t longest = 1; longest <= 21; ++longest) {
    std::string text;
    row_list expected;
    for (int row = 0; row < 300; ++row) {
      const std::string sign = random() % 2 == 0 ? "-" : "";
      const std::string whole = sign + digits(random, 1 + random() % longest);
      std::string real = digits(random, 1 + random() % longest);
      if (random() % 4 != 0) real.insert(random() % (real.size() + 1), ".");
      real.insert(0, sign);
      text.append(whole).append(",").append(real).append(row % 2 == 0 ? "\n" : "\r\n");
      errno = 0;
      const std::string number = std::to_string(std::strtoll(whole.c_str(), nullptr, 10));
      const bool fits = errno == 0;
      expected.push_back(fits ? number + "|" + format_value(std::strtod(real.c_str(), nullptr))
                              : "!");
    }
    const read_options options = declaring({{"i", data_type::bigint}, {"d", data_type::real}});
    for (const instruction_set each : test::usable_instruction_sets()) {
      for (const bool defers : {false, true}) {
        row_list rows =
            test::read_text(text, options, {.instructions = each, .defers = defers}).rows;
        for (std::string& row : rows) row.resize(row[0] == '!' ? 1 : row.size());
        ASSERT_EQ(rows, expected) << longest << " digits, set " << static_cast<int>(each);
      }
    }
  }
}

TEST(number_kernels, follow_a_column_whose_width_changes_in_runs_of_any_length) {
  std::mt19937_64 random(1);
  std::string text;
  row_list expected;
  for (int stretch = 0; stretch < 120; ++stretch) {
    const std::size_t length = 1 + random() % 18;
    for (auto left = 1 + random() % (stretch % 2 == 0 ? 9 : 300); left > 0; --left) {
      const std::string whole = (random() % 2 == 0 ? "-" : "") + digits(random, length);
      const bool is_null = random() % 50 == 0;
      text += std::string("7,") + (is_null ? "" : whole) + "\n";
      expected.push_back("7|" + (is_null ? "NULL" : std::to_string(std::stoll(whole))));
    }
    // A bad row ends a run of the kernels.
    text += stretch % 3 == 0 ? "7,-\n" : "7,1,2\n";
    expected.emplace_back("!");
  }
  const read_options options = declaring({{"a", data_type::bigint}, {"b", data_type::bigint}});
  for (const instruction_set each : test::usable_instruction_sets()) {
    row_list rows = test::read_text(text, options, {each}).rows;
    for (std::string& row : rows) row.resize(row[0] == '!' ? 1 : row.size());
    ASSERT_EQ(rows, expected) << "set " << static_cast<int>(each);
  }
}

TEST(timestamp_reader, agrees_with_reading_each_text_afresh) {
  const read_options options{.zone = *time_zone::find("+02:00")};
  timestamp_reader reader(date_order::unknown, options);
  std::mt19937_64 random(1);
  constexpr auto ends = std::to_array<std::string_view>({"", "Z", "+01:00", " PM", ",5", ".", "x"});
  std::size_t valid = 0;
  for (std::size_t i = 0; i < 5'000; ++i) {
    std::string text = "2024-05-01 10:0" + std::to_string(i / 20 % 3) + ":" + digits(random, 2);
    if (random() % 2 == 0) text += "." + digits(random, random() % 12);
    text += ends[(random() % 9 == 0 ? random() : i / 50) % ends.size()];
    const auto expected = parse_timestamp(text, date_order::unknown, options.zone);
    ASSERT_EQ(reader.read(text), expected.value_or(start_of_time)) << text;
    valid += expected ? 1U : 0U;
  }
  EXPECT_GT(valid, 1'000U);
}

/// Rows of three fields, mostly plain, with every kind of oddity among them.
std::string messy_text(std::mt19937_64& random) {
  constexpr auto oddities = std::to_array<std::string_view>(
      {"\"", "\"\"", ",", "\n", "\r", "\r\n", " ", "\t", "-", ".", "0", "NA", "é", "\xFF", "e1"});
  const std::size_t rarity = 4U << (random() % 7);
  std::string text;
  const auto add = [&](const std::string& part) {
    while (random() % rarity == 0) text += oddities[random() % oddities.size()];
    if (random() % (2 * rarity) != 0) text += part;
  };
  const bool quotes = random() % 2 == 0;
  const std::string line_end =
      std::string(random() % 4 == 0 ? "," : "") + (random() % 2 == 0 ? "\n" : "\r\n");
  for (int row = 0; row < 150; ++row) {
    for (const std::string& part :
         {std::to_string(random() >> (random() % 63 + 1)), std::string(","), digits(random, 1),
          "." + digits(random, random() % 8), std::string(","), std::string(quotes ? "\"x," : "x"),
          std::string(random() % 40, 'y'), std::string(quotes ? "\"" : ""), line_end}) {
      add(part);
    }
  }
  return text;
}

TEST(csv_parser, gives_the_same_rows_with_any_kernel_and_any_chunks) {
  std::size_t good = 0;
  std::size_t rejected = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 random(seed);
    const std::string text = messy_text(random);
    read_options options =
        declaring({{"i", data_type::bigint}, {"d", data_type::real}, {"s", data_type::varchar}});
    if (seed % 3 == 0) options.limits.max_line_bytes = 300;
    const std::uint64_t wanted = seed % 2 == 0 ? 7 : random();
    const auto read = [&](instruction_set instructions, std::size_t step, bool defers = false) {
      return test::read_text(text, options, {instructions, step, true, wanted, defers}).rows;
    };
    const row_list expected = read(instruction_set::none, text.size());
    for (const std::string& row : expected)
      ++(row.find('!') == std::string::npos ? good : rejected);
    for (const instruction_set each : test::usable_instruction_sets()) {
      ASSERT_EQ(read(each, text.size()), expected) << "seed " << seed;
      ASSERT_EQ(read(each, text.size(), true), expected) << "deferred, seed " << seed;
    }
    options.limits.batch_rows = 1 + random() % 30;
    ASSERT_EQ(read(best_instruction_set(), 1 + random() % 99), expected) << "seed " << seed;
  }
  EXPECT_GT(good, 4'000U);
  EXPECT_GT(rejected, 800U);
}

TEST(csv_parser, knows_which_deferred_texts_are_null) {
  const read_options options = declaring({{"i", data_type::bigint}, {"s", data_type::varchar}});
  EXPECT_EQ(test::read_text("1,the first is long enough\n2,\n3, \t\n4,\"\"\n5, x\n6,\r\n", options,
                            {.defers = true})
                .rows,
            (row_list{"1|the first is long enough", "2|NULL", "3|NULL", "4|", "5|x", "6|NULL"}));
}

TEST(csv_parser, checks_only_the_wanted_columns_but_always_the_number_of_fields) {
  const read_options options = declaring({{"a", data_type::bigint}, {"b", data_type::bigint}});
  EXPECT_EQ(test::read_text("1,x\n2\n", options, {.wanted = 1}).rows,
            (row_list{"1", "!expected 2 fields, found 1"}));
}

TEST(chunk_reader, ends_at_a_line_past_the_limit_and_keeps_the_rows_before) {
  read_options options = declaring({{"s", data_type::varchar}});
  options.limits.max_line_bytes = 50;
  const std::string longest(50, 'x');
  const std::string text = "a\n" + longest + "\n" + longest + "x\nb\n";
  for (const std::size_t batch_rows : {1U, 2U, 8192U}) {
    options.limits.batch_rows = batch_rows;
    const auto read = test::read_text(text, options);
    EXPECT_EQ(read.failure, "a line is longer than 50 bytes; raise engine.max_line_bytes");
    EXPECT_EQ(read.rows, (row_list{"a", longest, "!" + read.failure}));
  }
}

std::string gzip(std::string text) {
  std::string packed(2 * text.size() + 1000, '\0');
  isal_zstream stream;
  isal_deflate_stateless_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.end_of_stream = 1;
  stream.next_in = reinterpret_cast<std::uint8_t*>(text.data());
  stream.avail_in = static_cast<std::uint32_t>(text.size());
  stream.next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream.avail_out = static_cast<std::uint32_t>(packed.size());
  EXPECT_EQ(isal_deflate_stateless(&stream), COMP_OK);
  packed.resize(stream.total_out);
  // A file name, as the gzip program writes, would change nothing else in the member.
  packed[3] = 0x08;
  return packed.insert(10, std::string("rows.csv") + '\0');
}

std::string zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

struct numbered_lines {
  explicit numbered_lines(std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      rows.push_back(std::to_string(i * i * 7'919 + 1'000'000));
      text += rows.back() + "\n";
    }
  }

  std::string text;
  row_list rows;
};

TEST(compression, joins_members_that_are_cut_anywhere) {
  const numbered_lines lines(500);
  const std::string first = lines.text.substr(0, 1234);
  const std::string rest = lines.text.substr(1234);
  for (const std::string& bytes : {gzip(first) + gzip("") + gzip(rest) + std::string(9, '\0'),
                                   zstd(first) + zstd("") + zstd(rest)}) {
    for (const std::size_t step : {1U, 7U, 100'000U}) {
      const auto read = test::read_text(bytes, {}, {.step = step});
      EXPECT_EQ(read.rows, lines.rows) << step;
      EXPECT_EQ(read.failure, "") << step;
    }
  }
}

TEST(compression, by_zstd_may_have_skippable_frames_and_a_long_window) {
  using namespace std::string_literals;
  // RFC 8878: a frame to skip, of two bytes; then one with a window of 1 GiB and one raw block.
  const std::string skipped = "\x5A\x2A\x4D\x18\x02\0\0\0hi"s;
  const std::string frame = "\x28\xB5\x2F\xFD\0\xA0\x21\0\0"s + "1\n2\n";
  const auto read = test::read_text(skipped + frame + skipped + zstd("3\n"));
  EXPECT_EQ(read.rows, (row_list{"1", "2", "3"}));
  EXPECT_EQ(read.failure, "");
}

TEST(compression, that_is_cut_off_gives_every_whole_line_and_then_fails) {
  const numbered_lines lines(30'000);
  for (const std::string& bytes : {gzip(lines.text), zstd(lines.text)}) {
    auto read = test::read_text(bytes.substr(0, bytes.size() * 3 / 4));
    EXPECT_NE(read.failure.find("cut off"), std::string::npos);
    if (read.rows.back() == "!" + read.failure) read.rows.pop_back();
    // zstd gives nothing of an unfinished block of 128 KiB.
    EXPECT_GT(read.rows.size(), 15'000U);
    EXPECT_TRUE(std::equal(read.rows.begin(), read.rows.end(), lines.rows.begin()));
  }
}

TEST(compression, that_is_damaged_fails_after_the_rows_before) {
  const numbered_lines lines(100);
  std::string wrong_sum = gzip(lines.text);
  wrong_sum[wrong_sum.size() - 6] ^= 1;
  for (const std::string& bytes : {wrong_sum, gzip(lines.text) + "and some other bytes",
                                   zstd(lines.text) + "and some other bytes"}) {
    const auto read = test::read_text(bytes);
    EXPECT_EQ(read.rows, lines.rows);
    EXPECT_NE(read.failure.find("damaged"), std::string::npos) << read.failure;
  }
}

}  // namespace
}  // namespace cep
