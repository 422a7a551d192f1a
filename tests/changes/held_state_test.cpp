// Counts that share their tables, and rows that are held packed, against the plain query.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/changes/folded.hpp"

namespace cep::test {
namespace {

/// In whole batches, and in small ones through saves and loads.
void expect_plain_result(const source_rows& sources, const std::string& sql) {
  const row_counts expected = counted_rows(rows_of(simulate(graph_for(sources, sql))));
  ASSERT_FALSE(expected.empty());
  const auto build = [&](std::size_t restores) {
    return graph_for(sources, sql + " EMIT CHANGES", static_cast<std::uint32_t>(1 + restores % 3));
  };
  const auto changes = rows_of(simulate(build(0)));
  EXPECT_EQ(folded(changes), expected) << sql;
  EXPECT_EQ(
      rows_of(simulate(build, {.seed = 1, .engine = {.batch_rows = 7}, .restore_chance = 0.05})),
      changes)
      << sql;
}

TEST(changing_counts, of_one_column_each_keep_their_own_filter) {
  // They are more than one table has bits for.
  std::string counts = "count(*), count(v), count(DISTINCT v * 0.0), count(DISTINCT v > 2), max(v)";
  for (int i = 0; i < 70; ++i)
    counts += fmt::format(", count(DISTINCT t % 90 + k) FILTER (WHERE v + t % 61 > {})", i);
  const source_rows sources = random_sources(1, 300);
  expect_plain_result(sources, "SELECT g, " + counts + " FROM e GROUP BY g");
  expect_plain_result(sources, "SELECT " + counts + " FROM HOP(e, t, 20, 40) GROUP BY window_end");
}

TEST(changing_counts, start_afresh_in_a_key_that_comes_back_within_a_batch) {
  source_rows sources;
  for (const std::int64_t second : {0, 1, 50, 51, 100})
    sources["e"].push_back({from_nanos(second * 1'000'000'000),
                            {second, std::int64_t{1}, std::string("a"), second % 2}});
  const auto changes =
      rows_of(simulate(graph_for(sources,
                                 "SET 'table.exec.state.ttl' = '10 s'; SELECT count(*), "
                                 "count(DISTINCT v) FROM e GROUP BY k EMIT CHANGES")));
  EXPECT_EQ(folded(changes), (row_counts{{"2|2|", 2}, {"1|1|", 1}}));
}

TEST(changing_counts, that_an_edit_adds_are_null_for_the_groups_that_were_open) {
  source_rows sources;
  for (std::int64_t i = 0; i < 200; ++i)
    sources["e"].push_back({from_nanos(i * 1'000'000'000), {i, i / 198, std::string("a"), i % 5}});
  const auto build = [&](std::size_t restores) {
    return graph_for(sources,
                     fmt::format("SELECT k, count(DISTINCT v) FILTER (WHERE v > {}) AS some, "
                                 "count(DISTINCT v) AS n FROM e GROUP BY k EMIT CHANGES",
                                 restores == 0 ? 0 : 3));
  };
  const auto changes =
      rows_of(simulate(build, {.seed = 1, .engine = {.batch_rows = 2}, .restore_chance = 0.1}));
  EXPECT_EQ(folded(changes), (row_counts{{"0|NULL|5|", 1}, {"1|1|2|", 1}}));
}

TEST(held_rows, keep_values_of_every_width_and_length) {
  const std::string wide =
      "(SELECT t, k, g, v, v > 2 AS big, v / 4.0 AS part, repeat(g, v * v * 20) AS long, '' AS "
      "none, "
      "CAST(v AS DECIMAL(30, 2)) AS exact, ARRAY[k, v] AS pair FROM {})";
  const std::string e = fmt::format(fmt::runtime(wide), "e");
  const source_rows sources = random_sources(2, 150);
  expect_plain_result(sources,
                      "SELECT * FROM " + e +
                          " QUALIFY row_number() OVER (PARTITION BY g, k ORDER BY t DESC, v) <= 9");
  expect_plain_result(sources, "SELECT * FROM " + e + " a FULL JOIN " +
                                   fmt::format(fmt::runtime(wide), "f") +
                                   " b ON a.k = b.k AND b.t BETWEEN a.t - 2 AND a.t + 2");
}

TEST(held_rows, that_a_join_leaves_in_their_batches_give_the_same_changes) {
  source_rows sources;
  for (std::int64_t i = 0; i < 2400; ++i) {
    const value key = i % 50 == 0 ? value() : value(i % 1100);
    sources["e"].push_back({from_nanos(i * 1'000'000'000),
                            {i, key, std::to_string(i), i % 9 == 0 ? value() : value(i)}});
  }
  const std::string sql = "SELECT * FROM e a LEFT JOIN e b ON a.k = b.k AND a.v < b.v";
  const auto build = [&](std::size_t /*restores*/) {
    return graph_for(sources, sql + " EMIT CHANGES");
  };
  // Batches of 50 rows are too small to be kept.
  const auto packed = rows_of(simulate(build, {.engine = {.batch_rows = 50}}));
  EXPECT_EQ(folded(packed), counted_rows(rows_of(simulate(graph_for(
                                sources, sql + " AND b.t BETWEEN a.t - 9000 AND a.t + 9000")))));
  for (const double chance : {0.0, 0.05}) {
    EXPECT_TRUE(rows_of(simulate(
                    build, {.seed = 1, .engine = {.batch_rows = 300}, .restore_chance = chance})) ==
                packed);
  }
}

}  // namespace
}  // namespace cep::test
