#include "libcep/plan/fluent.hpp"

#include <gtest/gtest.h>

#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "tests/support/simulation.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

const schema tick_columns = {{"ts", data_type::timestamp, time_attribute{}},
                             {"code", data_type::varchar},
                             {"price", data_type::real},
                             {"n", data_type::bigint}};

const std::string odd_text = "x' OR '1'='1";

std::vector<test::timed_row> ticks(duration start) {
  const std::vector<std::string> codes = {"IBM", "SAP", odd_text};
  std::vector<test::timed_row> rows;
  for (std::int64_t n = 0; n < 40; ++n) {
    const timestamp time(start + 7s * n + 1min * (n / 15));
    const auto price = static_cast<double>(490 + n * n % 23);
    rows.push_back({time, {time, codes[static_cast<std::size_t>(n % 5 % 3)], price, n}});
  }
  return rows;
}

struct outcome {
  std::string plan;
  std::vector<test::collected_row> rows;
};

outcome run_script(const sql::script& script) {
  graph stages;
  test::add_rows(stages, "t", tick_columns, ticks(0s));
  test::add_rows(stages, "u", tick_columns, ticks(3s));
  const planned_query planned = add_query(stages, script, {.name = "q", .instances = 1});
  test::add_collector(stages, "out", {planned.result.id});
  test::simulation_result result = test::simulate(stages);
  EXPECT_TRUE(result.outcome.succeeded());
  return {planned.plan, result.rows["out"]};
}

void expect_same(const std::vector<std::pair<query, std::string>>& cases) {
  for (const auto& [built, text] : cases) {
    SCOPED_TRACE(text);
    try {
      const outcome expected = run_script(sql::parse(text));
      const outcome actual = run_script(built.script());
      EXPECT_EQ(actual.plan, expected.plan);
      EXPECT_EQ(actual.rows, expected.rows);
      EXPECT_FALSE(actual.rows.empty());
    } catch (const user_error& problem) {
      ADD_FAILURE() << problem.what();
    }
  }
}

TEST(fluent, emits_changes_as_sql_does) {
  const query totals = from("t").group_by("code").select("code", sum(col("n")).as("total"));
  const std::string text = "SELECT code, sum(n) AS total FROM t GROUP BY code EMIT CHANGES";
  expect_same({{totals.emit_changes(), text},
               {totals.emit_changes(1min), text + " EVERY INTERVAL '1' MINUTE"}});
  EXPECT_THROW(totals.emit_changes().limit(1), user_error);
}

TEST(fluent, filters_and_selects_as_sql_does) {
  const query t = from("t");
  expect_same({
      {t.where("Code").equal("IBM").and_("Price").greater_than(500),
       "SELECT * FROM t WHERE Code = 'IBM' AND Price > 500"},
      {t.where("n").less_than(3).or_("n").at_least(30).and_("code").not_equal("IBM"),
       "SELECT * FROM t WHERE n < 3 OR n >= 30 AND code <> 'IBM'"},
      {t.where("n").at_most(3).or_("code").is_null().where("code").in({"IBM", "SAP"}),
       "SELECT * FROM t WHERE (n <= 3 OR code IS NULL) AND code IN ('IBM', 'SAP')"},
      {t.where("code").like("S%").and_("n").between(2, 9).and_("ts").is_not_null(),
       "SELECT * FROM t WHERE code LIKE 'S%' AND n BETWEEN 2 AND 9 AND ts IS NOT NULL"},
      {t.select("code", (-col("n") * 2 + 1).as("x"), call("LOWER", {col("code")}), col("ts") + 1s,
                when(col("n") % 2 == 0, "even", "odd"), col("n").cast(data_type::varchar)),
       "SELECT code, -n * 2 + 1 AS x, lower(code), ts + INTERVAL '1' SECOND, "
       "CASE WHEN n % 2 = 0 THEN 'even' ELSE 'odd' END, CAST(n AS VARCHAR) FROM t"},
      {t.select(std::vector{"code"s}).distinct().order_by(col("code").descending()).limit(1, 1),
       "SELECT DISTINCT code FROM t ORDER BY code DESC LIMIT 1 OFFSET 1"},
      {t.select("n").union_all(from("u").select("n")), "SELECT n FROM t UNION ALL SELECT n FROM u"},
      {t.limit(5).where("n").greater_than(2),
       "SELECT * FROM (SELECT * FROM t LIMIT 5) t WHERE n > 2"},
  });
}

TEST(fluent, makes_windows_and_aggregates_as_sql_does) {
  const auto counted = [](const query& rows) {
    return rows.group_by("window_start", "window_end", "code").select("code", count());
  };
  const auto counting = [](const std::string& table) {
    return "SELECT code, count(*) FROM " + table + " GROUP BY window_start, window_end, code";
  };
  const query t = from("t");
  const over_clause by_code = partition_by("code").order_by("ts");
  expect_same({
      {counted(t.window(tumble(1min))), counting("TUMBLE(t, ts, INTERVAL '1' MINUTE)")},
      {counted(t.window(hop(30s, 1min).on("ts").offset(5s))),
       counting("HOP(t, ts, INTERVAL '30' SECOND, INTERVAL '1' MINUTE, INTERVAL '5' SECOND)")},
      {counted(t.window(cumulate(30s, 1min))),
       counting("CUMULATE(t, ts, INTERVAL '30' SECOND, INTERVAL '1' MINUTE)")},
      {counted(t.window(session(1min).partition_by("code"))),
       counting("SESSION(t PARTITION BY code, ts, INTERVAL '1' MINUTE)")},
      {counted(t.window(tumble(24h).in_zone("Asia/Tokyo"))),
       counting("TUMBLE(t, ts, INTERVAL '1' DAY, TIME ZONE 'Asia/Tokyo')")},
      {counted(t.where("n").greater_than(4).window(hop_rows(2, 4).on("ts").partition_by("code"))),
       counting("HOP((SELECT * FROM t WHERE n > 4) PARTITION BY code, ts, 2 ROWS, 4 ROWS)")},
      {t.group_by("code")
           .having(sum("n") > 200)
           .select(count("price").distinct(), avg("n").filter(col("n") > 5), min("n"), max("n"),
                   first("n")),
       "SELECT count(DISTINCT price), avg(n) FILTER (WHERE n > 5), min(n), max(n), first(n) "
       "FROM t GROUP BY code HAVING sum(n) > 200"},
      {t.select(sum("n").over(by_code.range(1min)).as("a"), sum("n").over(by_code.rows(2)).as("b"),
                sum("n").over(by_code.unbounded_rows()).as("c"), lag("n").over(by_code).as("d")),
       "SELECT sum(n) OVER (w RANGE INTERVAL '1' MINUTE PRECEDING) AS a, "
       "sum(n) OVER (w ROWS 2 PRECEDING) AS b, sum(n) OVER (w ROWS UNBOUNDED PRECEDING) AS c, "
       "lag(n) OVER w AS d FROM t WINDOW w AS (PARTITION BY code ORDER BY ts)"},
      {t.window(tumble(1min))
           .qualify(call("row_number").over(partition_by("window_end").order_by("price")) <= 2),
       "SELECT * FROM TUMBLE(t, ts, INTERVAL '1' MINUTE) "
       "QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY price) <= 2"},
  });
}

TEST(fluent, joins_as_sql_does) {
  const query t = from("t");
  const query u = from("u");
  const term same = col("t.price") == col("u.price");
  const term near = same && col("u.ts").between(col("t.ts") + 4s, col("t.ts") + 1min);
  const auto joining = [](const std::string& kind) {
    return "SELECT * FROM t " + kind + " JOIN u ON t.price = u.price AND " +
           "u.ts BETWEEN t.ts + INTERVAL '4' SECOND AND t.ts + INTERVAL '1' MINUTE";
  };
  const term before = same && col("t.ts") >= col("u.ts");
  expect_same({
      {t.join(u, near), joining("")},
      {t.left_join(u, near), joining("LEFT")},
      {t.right_join(u, near), joining("RIGHT")},
      {t.full_join(u, near), joining("FULL")},
      {t.semi_join(u, near), joining("SEMI")},
      {t.anti_join(u, near), joining("ANTI")},
      {t.asof_join(u, before), "SELECT * FROM t ASOF JOIN u ON t.price = u.price AND t.ts >= u.ts"},
      {t.asof_left_join(u, before),
       "SELECT * FROM t ASOF LEFT JOIN u ON t.price = u.price AND t.ts >= u.ts"},
      {t.window(5s).join(u.as("x"), col("t.n") == col("x.n")).select(all_columns("t"), "x.ts"),
       "FROM t WINDOW 5 sec JOIN u AS x ON t.n = x.n SELECT t.*, x.ts"},
      {t.window(5s).where("n").less_than(9).join(u, same),
       "FROM (SELECT * FROM t WHERE n < 9) t WINDOW 5 sec JOIN u ON t.price = u.price SELECT *"},
  });
}

TEST(fluent, matches_patterns_as_sql_does) {
  const auto dip = [](const steps& pattern) {
    return matching(pattern)
        .partition_by("code")
        .order_by("ts")
        .measure("top", last("U.price").final())
        .define("D", col("price") < prev("price"))
        .define("U", col("price") > prev("price"));
  };
  const auto dipping = [](const std::string& middle) {
    return "SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY code ORDER BY ts "
           "MEASURES FINAL last(U.price) AS top " +
           middle + " DEFINE D AS price < prev(price), U AS price > prev(price))";
  };
  const query t = from("t");
  const steps a = step("A");
  const steps d = step("D");
  const steps u = step("U");
  expect_same({
      {t.match(dip(a >> d.one_or_more() >> u).within(1min).show_timeouts()),
       dipping(
           "ONE ROW PER MATCH SHOW TIMEOUT MATCHES PATTERN (A D+ U) WITHIN INTERVAL '1' MINUTE")},
      {t.match(dip(a.excluded() >> (d | u).repeated(1, 2).reluctant()).all_rows_per_match()),
       dipping("ALL ROWS PER MATCH PATTERN ({- A -} (D | U){1,2}?)")},
      {t.match(dip(a.optional() >> permute({d, u})).skip_to_next_row()),
       dipping("AFTER MATCH SKIP TO NEXT ROW PATTERN (A? PERMUTE(D, U))")},
      {t.match(dip(a >> d.zero_or_more() >> u).subset("M", {"D", "U"}).skip_to_first("M")),
       dipping("AFTER MATCH SKIP TO FIRST M PATTERN (A D* U) SUBSET M = (D, U)")},
  });
}

TEST(fluent, never_reads_text_or_names_as_sql) {
  // One row in five has the odd code.
  EXPECT_EQ(run_script(from("t").where("code").equal(odd_text).script()).rows.size(), 8U);
  EXPECT_TRUE(run_script(from("t").where("n").in({}).script()).rows.empty());
  EXPECT_THROW(run_script(from("t").select("n + 1").script()), user_error);
  EXPECT_THROW(run_script(from("t WHERE n = 1").script()), user_error);
}

TEST(fluent, refuses_calls_that_would_mean_nothing) {
  EXPECT_THROW(from("t").and_(true), user_error);
  EXPECT_THROW(col("n").distinct(), user_error);
  EXPECT_THROW(step("A").reluctant(), user_error);
  EXPECT_THROW(step("A").repeated(3, 2), user_error);
  EXPECT_THROW(term(UINT64_MAX), user_error);
  EXPECT_THROW(tumble(std::chrono::years(300)), user_error);
}

}  // namespace
}  // namespace cep
