// Lines of many shapes, whose values are known because they were written from them.
#include <algorithm>
#include <random>

#include <absl/strings/str_join.h>
#include <gtest/gtest.h>

#include "tests/formats/read_text.hpp"

namespace cep::test {
namespace {

/// Writes lines with the columns n, flag, o.text and o.in.n.
class json_line_writer {
 public:
  explicit json_line_writer(std::uint64_t seed) : luck_(seed), calm_(2 + seed * seed) {}

  std::string next_line() {
    cells_.assign(4, format_value(value()));
    std::vector<std::string> inner;
    if (!is_odd()) inner.push_back(member("text", next_text()));
    if (!is_odd()) inner.push_back(member("in", object({member("n", next_number(3))})));
    std::vector<std::string> outer{member("n", next_number(0))};
    if (is_odd()) outer.push_back(member("a key that nobody reads", R"([{"n":1},"\"",-2.5e3])"));
    outer.push_back(member("o", inner.empty() && luck_() % 2 == 0 ? "null" : object(inner)));
    if (!is_odd()) outer.push_back(member("flag", cells_[1] = luck_() % 2 == 0 ? "true" : "false"));
    return object(outer) + (is_odd() ? "\r" : "");
  }

  std::string row() const { return absl::StrJoin(cells_, "|"); }
  bool is_odd() { return luck_() % calm_ == 0; }

 private:
  std::string space() { return is_odd() ? " " : ""; }
  std::string member(const std::string& key, const std::string& json) {
    return "\"" + key + "\":" + space() + json + space();
  }
  std::string object(std::vector<std::string> members) {
    if (is_odd()) std::ranges::reverse(members);
    return "{" + space() + absl::StrJoin(members, ",") + "}";
  }

  std::string next_number(std::size_t cell) {
    if (is_odd()) return "null";
    return cells_[cell] = std::to_string(static_cast<std::int64_t>(luck_()) >> (luck_() % 64));
  }

  std::string next_text() {
    const std::string plain(luck_() % (luck_() % 50 == 0 ? 9000 : 80), 'x');
    const bool escapes = is_odd();
    const std::string foreign = is_odd() ? "é" : "";
    cells_[2] = plain + (escapes ? "\"" : "") + foreign;
    return "\"" + plain + (escapes ? "\\\"" : "") + foreign + "\"";
  }

  std::mt19937_64 luck_;
  std::uint64_t calm_;
  std::vector<std::string> cells_;
};

TEST(json_lines, give_their_values_whatever_the_lines_before_them_were_like) {
  const read_options options{
      .declared = {{"n"}, {"flag", data_type::boolean}, {"o.text", data_type::varchar}, {"o.in.n"}},
      .declares_all = true};
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    json_line_writer writer(seed);
    std::string lines;
    std::vector<std::string> expected;
    for (std::size_t i = 0; i < 400; ++i) {
      std::string line = writer.next_line();
      const bool is_cut = i > 0 && writer.is_odd();
      if (is_cut) line.resize(1 + i % (line.size() - 2));
      lines += (i == 0 ? "" : "\n") + line;
      expected.push_back(is_cut ? "!" : writer.row());
    }
    for (const instruction_set each : usable_instruction_sets()) {
      std::vector<std::string> rows = read_text(lines, options, {.instructions = each}).rows;
      for (std::string& row : rows) row.resize(row.starts_with('!') ? 1 : row.size());
      EXPECT_EQ(rows, expected) << "seed " << seed << ", instructions " << static_cast<int>(each);
    }
  }
}

TEST(json_lines, give_a_text_that_follows_a_long_run_of_bytes_above_127) {
  const read_options options{.declared = {{"a", data_type::varchar}, {"b", data_type::varchar}},
                             .declares_all = true};
  std::string lines;
  std::vector<std::string> expected;
  for (std::string accents; expected.size() < 2200; accents += "é") {
    const std::string number = std::to_string(expected.size());
    lines.append(R"({"a":")").append(accents).append(R"(","b":")").append(number).append("\"}\n");
    expected.push_back(std::string(accents).append("|").append(number));
  }
  for (const instruction_set each : usable_instruction_sets())
    EXPECT_TRUE(read_text(lines, options, {.instructions = each}).rows == expected);
}

}  // namespace
}  // namespace cep::test
