#include "libcep/formats/row_writer.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/value.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using enum data_type;

batch make_batch(const schema& columns, const std::vector<std::vector<value>>& rows) {
  batch_builder builder(columns);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) append_value(builder.column_at(i), row[i]);
    builder.end_row({});
  }
  return builder.finish();
}

std::string written(row_writer& writer, const batch& rows, std::size_t batch_rows = 1000) {
  buffer<char> text;
  writer.begin(text);
  for (std::size_t first = 0; first < rows.size(); first += batch_rows) {
    const batch part = rows.slice(first, std::min(batch_rows, rows.size() - first));
    const row_run all{0, static_cast<std::uint32_t>(part.size())};
    writer.write({&part, 1}, {&all, 1}, text);
  }
  writer.end(text);
  return {text.begin(), text.end()};
}

const schema every_type = {
    {"b", boolean},  {"i", bigint}, {"d", real}, {"s", varchar}, {"t", data_type::timestamp},
    {"n", interval}, {"m", map}};

batch every_type_rows() {
  return make_batch(every_type, {{true, std::int64_t{-7}, 6.0, "x"s, from_nanos(1'500'000'000),
                                  duration(2min), std::vector<map_entry>{{1, 2}, {3, 4}}},
                                 std::vector<value>(every_type.size())});
}

const schema one_text = {{"s", varchar}};

TEST(json_lines, writes_every_type_and_null) {
  EXPECT_EQ(written(*make_json_lines_writer({every_type}), every_type_rows()),
            R"({"b":true,"i":-7,"d":6.0,"s":"x","t":"1970-01-01T00:00:01.5Z","n":"120s",)"
            R"("m":{"1":2,"3":4}})"
            "\n"
            R"({"b":null,"i":null,"d":null,"s":null,"t":null,"n":null,"m":null})"
            "\n");
}

TEST(json_lines, stays_valid_whatever_the_names_and_values) {
  const schema columns = {
      {"a \"long\" name, of many bytes", varchar}, {"x", real}, {"x", real}, {"x_2", real}};
  const batch rows = make_batch(columns, {{"\"\\\n\t\0\x1f é\xff\xe2\x82"s, std::nan(""),
                                           -std::numeric_limits<double>::infinity(), 1.0}});
  EXPECT_EQ(written(*make_json_lines_writer({columns}), rows),
            R"({"a \"long\" name, of many bytes":"\"\\\n\t\u0000\u001f é\ufffd\ufffd\ufffd",)"
            R"("x":"NaN","x_3":"-Infinity","x_2":1.0})"
            "\n");
}

TEST(json_lines, interleaves_inputs_of_different_columns) {
  const schema numbers = {{"n", real}};
  const std::vector<batch> inputs = {make_batch(one_text, {{"a"s}, {"b"s}}), batch(),
                                     make_batch(numbers, {{1.5}})};
  const std::vector<row_run> runs = {{0, 1}, {2, 1}, {0, 1}};
  buffer<char> text;
  make_json_lines_writer({one_text, every_type, numbers})->write(inputs, runs, text);
  EXPECT_EQ(std::string(text.begin(), text.end()), "{\"s\":\"a\"}\n{\"n\":1.5}\n{\"s\":\"b\"}\n");
}

TEST(row_writer, finds_a_quote_at_any_place_in_any_batch) {
  std::vector<std::vector<value>> rows;
  std::string json;
  std::string csv = "s\n";
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const std::string before(1 + random() % 40, 'a');
    const std::string after(random() % 40, 'b');
    const auto around = [&](const char* middle) { return std::string(before) + middle + after; };
    const bool quoted = random() % 4 == 0;
    rows.push_back({around(quoted ? "\"" : "")});
    json += R"({"s":")" + around(quoted ? "\\\"" : "") + "\"}\n";
    csv += quoted ? '"' + around("\"\"") + "\"\n" : around("") + '\n';
  }
  const batch all = make_batch(one_text, rows);
  for (const std::size_t batch_rows : {1U, 3U, 300U}) {
    EXPECT_EQ(written(*make_json_lines_writer({one_text}), all, batch_rows), json);
    EXPECT_EQ(written(*make_csv_writer(one_text), all, batch_rows), csv);
  }
}

TEST(row_writer, writes_integers_of_any_length_whatever_came_before) {
  std::vector<std::int64_t> numbers{INT64_MIN, INT64_MAX, INT64_MIN + 1};
  for (std::int64_t power = 1; power <= INT64_MAX / 10; power *= 10) {
    for (const std::int64_t near : {power - 1, power, power + 1, 2 * power - 1, 2 * power})
      numbers.insert(numbers.end(), {near, -near, near + 99'999'999, near + 100'000'000, near});
  }
  std::vector<std::vector<value>> rows;
  std::string csv = "i\n";
  for (const std::int64_t number : numbers) {
    rows.push_back({number});
    csv += std::to_string(number) + '\n';
  }
  const schema columns = {{"i", bigint}};
  for (const std::size_t batch_rows : {1U, 1000U})
    EXPECT_EQ(written(*make_csv_writer(columns), make_batch(columns, rows), batch_rows), csv);
}

TEST(row_writer, interleaves_long_batches_with_lines_of_any_length) {
  const schema columns = {{"a_name_of_more_than_thirty_two_bytes", bigint}, {"s", varchar}};
  std::mt19937 random(1);
  std::array<std::vector<std::vector<value>>, 2> rows;
  std::vector<row_run> runs;
  std::string json;
  for (std::int64_t i = 0; i < 3000;) {
    runs.push_back({static_cast<std::uint32_t>(random() % 2),
                    static_cast<std::uint32_t>(1 + random() % (i % 2 == 0 ? 3 : 200))});
    for (const std::int64_t end = i + runs.back().count; i < end; ++i) {
      const std::string text(i % 700 == 0 ? 50'000 : random() % 70, 'x');
      rows.at(runs.back().source).push_back({i % 5 == 0 ? value() : value(i), text});
      json += "{\"" + columns[0].name + "\":" + (i % 5 == 0 ? "null" : std::to_string(i));
      json += R"(,"s":")" + text + "\"}\n";
    }
  }
  const std::array inputs{make_batch(columns, rows[0]), make_batch(columns, rows[1])};
  buffer<char> text;
  make_json_lines_writer({columns, columns})->write(inputs, runs, text);
  EXPECT_EQ(std::string(text.begin(), text.end()), json);
}

TEST(csv, writes_every_type_and_null) {
  EXPECT_EQ(written(*make_csv_writer(every_type), every_type_rows()),
            "b,i,d,s,t,n,m\n"
            R"(true,-7,6.0,x,1970-01-01T00:00:01.5Z,120s,"{""1"":2,""3"":4}")"
            "\n,,,,,,\n");
}

TEST(csv, has_a_header_without_rows) {
  EXPECT_EQ(written(*make_csv_writer({{"a,b", bigint}, {"c", real}}, {'\t'}), batch()),
            "\"a,b\"\tc\n");
}

TEST(csv, quotes_what_a_reader_would_otherwise_change) {
  const batch rows = make_batch(one_text, {{""s}, {value()}, {" a"s}, {"a\r\nb"s}, {"=1+1"s}});
  EXPECT_EQ(written(*make_csv_writer(one_text), rows), "s\n\"\"\n\n\" a\"\n\"a\r\nb\"\n=1+1\n");
}

TEST(csv, guards_text_but_not_numbers_against_formulas) {
  const schema columns = {{"@name", varchar}, {"n", real}};
  const batch rows = make_batch(columns, {{"=1+1"s, -1.0}, {" -2"s, 2.0}, {"a=b"s, 3.0}});
  EXPECT_EQ(written(*make_csv_writer(columns, {.guard_formulas = true}), rows),
            "\"'@name\",n\n\"'=1+1\",-1.0\n\"' -2\",2.0\na=b,3.0\n");
}

const schema prices = {{"code", varchar}, {"price", real}, {"ok", boolean}};

batch price_rows() {
  return make_batch(prices,
                    {{"IBM"s, 1.25, true}, {"東京"s, 100.5, value()}, {"a\x1b[0m"s, 7.0, false}});
}

TEST(table, fits_the_rows_on_a_terminal) {
  EXPECT_EQ(written(*make_table_writer(prices, true), price_rows()),
            "code       price  ok\n"
            "--------  ------  -----\n"
            "IBM         1.25  true\n"
            "東京      100.5   NULL\n"
            "a\\x1b[0m    7.0   false\n");
  EXPECT_EQ(written(*make_table_writer(prices, true), batch()),
            "code  price  ok\n----  -----  --\n");
}

TEST(table, repeats_its_heading_on_a_terminal_when_a_column_widens) {
  EXPECT_EQ(written(*make_table_writer(prices, true), price_rows().slice(0, 2), 1),
            "code  price  ok\n"
            "----  -----  ----\n"
            "IBM    1.25  true\n"
            "\n"
            "code   price  ok\n"
            "----  ------  ----\n"
            "東京  100.5   NULL\n");
}

TEST(table, in_a_file_does_not_depend_on_batches) {
  const batch rows = make_batch(prices, {{"a"s, 1.0, true}, {std::string(30, 'b'), 1e12, true}});
  const std::string whole = written(*make_table_writer(prices, false), rows);
  EXPECT_EQ(written(*make_table_writer(prices, false), rows, 1), whole);
  EXPECT_TRUE(whole.ends_with(std::string(30, 'b') + "  1000000000000.0       true\n")) << whole;
}

}  // namespace
}  // namespace cep
