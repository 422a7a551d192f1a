#include "tests/changes/folded.hpp"

#include <random>
#include <span>

#include <gtest/gtest.h>

#include "libcep/data/format_value.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep::test {
namespace {

std::string text_of(std::span<const value> values) {
  std::string text;
  for (const value& each : values) text += (is_null(each) ? "NULL" : format_value(each)) + "|";
  return text;
}

}  // namespace

source_rows random_sources(std::uint64_t seed, std::size_t rows_each) {
  std::mt19937_64 luck(seed);
  const auto below = [&](std::uint64_t count) { return static_cast<std::int64_t>(luck() % count); };
  const auto or_null = [&](const value& item) { return below(9) == 0 ? value() : item; };
  source_rows sources;
  for (const char* name : {"e", "f"}) {
    for (std::int64_t second = 0; sources[name].size() < rows_each; second += below(3)) {
      sources[name].push_back(
          {from_nanos(second * 1'000'000'000),
           {second, or_null(below(4)), std::string(1, static_cast<char>('a' + below(3))),
            or_null(below(12) - 3)}});
    }
  }
  return sources;
}

source_rows before(const source_rows& sources, std::int64_t second) {
  source_rows early = sources;
  for (auto& each : early) {
    std::erase_if(each.second, [&](const timed_row& row) {
      return std::get<std::int64_t>(row.values[0]) >= second;
    });
  }
  return early;
}

graph graph_for(const source_rows& sources, const std::string& sql, std::uint32_t instances) {
  const schema columns{{"t", data_type::bigint, time_attribute{time_unit::s}},
                       {"k", data_type::bigint},
                       {"g", data_type::varchar},
                       {"v", data_type::bigint}};
  const sql::script script = sql::parse(sql, {}, {});
  graph stages;
  for (const sql::identifier& name : names_in(script).reads)
    add_rows(stages, name.text, columns, sources.at(name.text));
  add_collector(stages, "out",
                {add_query(stages, script, {.name = "q", .instances = instances}).result.id});
  return stages;
}

row_counts counted_rows(const std::vector<collected_row>& rows) {
  row_counts counts;
  for (const collected_row& row : rows) ++counts[text_of(row.values)];
  return counts;
}

row_counts folded(const std::vector<collected_row>& changes) {
  row_counts counts;
  std::string updated;
  for (const collected_row& change : changes) {
    const auto& op = std::get<std::string>(change.values[0]);
    const std::string row = text_of(std::span(change.values).subspan(1));
    EXPECT_EQ(op == "+U", !updated.empty()) << op << " " << row;
    EXPECT_NE(row, updated) << "an update changes nothing";
    updated = op == "-U" ? row : "";
    const int count = counts[row] += op[0] == '+' ? 1 : -1;
    EXPECT_GE(count, 0) << row << " is taken back, and is not there";
    if (count == 0) counts.erase(row);
  }
  EXPECT_EQ(updated, "");
  return counts;
}

std::vector<collected_row> rows_of(simulation_result result) {
  EXPECT_EQ(result.outcome.failures, std::vector<std::string>());
  return std::move(result.rows["out"]);
}

}  // namespace cep::test
