// State that one query saves and an edited one loads goes by what columns are, and not by name.
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "tests/sql/planned_sources.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {
namespace {

/// Saves and loads after each row of a source. `script_after(n)` is the query after n restores.
simulation_result run_edited(const std::function<std::string(std::size_t)>& script_after) {
  const auto build = [&](std::size_t restores) {
    return graph_of_query(script_after(restores), 1 + static_cast<std::uint32_t>(restores % 3));
  };
  simulation_result result =
      simulate(build, {.engine = {.batch_rows = 1}, .restore_chance = 1, .lockstep = true});
  EXPECT_EQ(result.outcome.failures, std::vector<std::string>());
  EXPECT_GE(result.restores, 40U);
  return result;
}

std::vector<collected_row> undisturbed(const std::string& script) {
  std::vector<collected_row> rows = simulate(graph_of_query(script)).rows["out"];
  EXPECT_FALSE(rows.empty()) << script;
  return rows;
}

/// Switching between the two at every restore changes no row.
void expect_interchangeable(const std::string& one, const std::string& other) {
  simulation_result result =
      run_edited([&](std::size_t restores) { return restores % 2 == 0 ? one : other; });
  EXPECT_EQ(result.rows["out"], undisturbed(one)) << one;
  EXPECT_EQ(result.warnings, std::vector<std::string>()) << one;
}

TEST(carried_state, follows_columns_whose_aliases_are_swapped) {
  for (const std::string select :
       {"SELECT sum($a), max($b) FROM HOP(s, t, 4, 12) GROUP BY window_end, k",
        "SELECT sum($a), sum($b) FROM (FROM s LIMIT 100) GROUP BY k",
        "SELECT sum($a), max($b) FROM TUMBLE(s, t, 1, FILL LINEAR) GROUP BY window_end, k",
        "SELECT $b, sum($a) OVER (PARTITION BY k ORDER BY t ROWS BETWEEN 1 PRECEDING AND 2 "
        "FOLLOWING) FROM s",
        "SELECT $a, $b FROM SESSION(s PARTITION BY k, t, 5)",
        "SELECT sum($a) OVER r, sum($b) OVER r, lag($b) OVER (ORDER BY t) FROM s WINDOW r AS "
        "(ORDER BY t RANGE 3 PRECEDING)",
        "SELECT $a, $b, x FROM s JOIN f ON s.k = f.k AND f.t BETWEEN s.t AND s.t + 5",
        "FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES S.$a AS m, S.$b AS n, "
        "sum(U.$b) AS o "
        "PATTERN (S U{3}) DEFINE U AS $a > S.$a)"}) {
    const std::string script = "WITH s AS (SELECT t, k, v AS $a, w AS $b FROM e) " + select;
    expect_interchangeable(absl::StrReplaceAll(script, {{"$a", "a"}, {"$b", "b"}}),
                           absl::StrReplaceAll(script, {{"$a", "b"}, {"$b", "a"}}));
  }
}

TEST(carried_state, follows_columns_and_functions_to_other_places) {
  const auto in_both_orders = [](const std::string& script, const std::string& one,
                                 const std::string& other) {
    expect_interchangeable(absl::StrReplaceAll(script, {{"@", one + ", " + other}}),
                           absl::StrReplaceAll(script, {{"@", other + ", " + one}}));
  };
  in_both_orders("SELECT v, w FROM (SELECT @ FROM e WHERE k > 0 ORDER BY w DESC)", "v", "w");
  in_both_orders("SELECT a, b FROM (SELECT @ FROM e GROUP BY k)", "sum(v) AS a", "sum(w) AS b");
  const std::string over =
      "SELECT a, b FROM (SELECT @ FROM e WINDOW r AS (PARTITION BY k ORDER BY t))";
  in_both_orders(over, "sum(v) OVER r AS a", "sum(w) OVER r AS b");
  in_both_orders(over, "sum(v) OVER (r ROWS 2 PRECEDING) AS a", "lag(w) OVER r AS b");
}

/// The rows of a query whose `@` turns from v + 1 to v + 2 once `restores` steps have been taken.
simulation_result run_redefined(const std::string& select, std::size_t restores) {
  return run_edited([&](std::size_t done) {
    return absl::StrReplaceAll(select, {{"@", done < restores ? "v + 1" : "v + 2"}});
  });
}

TEST(carried_state, is_not_given_to_another_expression_of_the_same_name) {
  // A LIMIT keeps the projection from being fused into the window's, so that `n` is the column's
  // name.
  simulation_result sums = run_redefined(
      "SELECT count(*), sum(n) FROM TUMBLE((SELECT t, @ AS n FROM e LIMIT 100), t, 20) GROUP BY "
      "window_end",
      5);
  ASSERT_EQ(sums.rows["out"].size(), 2U);
  EXPECT_EQ(sums.rows["out"][0].values, (row_values{std::int64_t{20}, {}}));
  EXPECT_EQ(sums.rows["out"][1].values,
            (row_values{std::int64_t{20}, std::int64_t{(22 + 41) * 10}}));

  for (const char* select : {"SELECT v, n FROM (SELECT t, v, @ AS n FROM e) s JOIN (SELECT t FROM "
                             "e) b ON b.t = s.t + 15",
                             "SELECT v, n FROM (SELECT v, @ AS n FROM e LIMIT 100) ORDER BY v"}) {
    simulation_result held = run_redefined(select, 10);
    const std::vector<collected_row>& rows = held.rows["out"];
    ASSERT_GE(rows.size(), 25U) << select;
    EXPECT_TRUE(is_null(rows.front().values[1])) << select;
    EXPECT_FALSE(is_null(rows.back().values[1])) << select;
    for (const collected_row& row : rows) {
      if (is_null(row.values[1])) continue;
      EXPECT_EQ(row.values[1], value(std::get<std::int64_t>(row.values[0]) + 2)) << select;
    }
    ASSERT_FALSE(held.warnings.empty()) << select;
    EXPECT_NE(held.warnings[0].find("'n' is NULL"), std::string::npos) << held.warnings[0];
  }
}

TEST(carried_state, of_a_frame_leaves_an_added_aggregate_null_until_it_has_seen_all_its_rows) {
  const std::string script =
      "SELECT sum(v) OVER r, @ FROM e WINDOW r AS (ORDER BY t ROWS 3 PRECEDING)";
  const std::string after = absl::StrReplaceAll(script, {{"@", "min(v) OVER r"}});
  simulation_result result = run_edited([&](std::size_t restores) {
    return restores < 20 ? absl::StrReplaceAll(script, {{"@", "-1"}}) : after;
  });
  const std::vector<collected_row> whole = undisturbed(after);
  ASSERT_EQ(result.rows["out"].size(), whole.size());
  std::size_t nulls = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const row_values& row = result.rows["out"][i].values;
    EXPECT_EQ(row[0], whole[i].values[0]);
    nulls += is_null(row[1]) ? 1U : 0U;
    EXPECT_TRUE(is_null(row[1]) || row[1] == value(std::int64_t{-1}) ||
                row[1] == whole[i].values[1])
        << i;
  }
  EXPECT_EQ(nulls, 3U);
}

}  // namespace
}  // namespace cep::test
