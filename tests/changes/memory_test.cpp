// What time or a state_ttl has made final is forgotten, so three times the input takes no more
// memory.

#include <gtest/gtest.h>

#include "tests/changes/folded.hpp"

namespace cep::test {
namespace {

/// A row each second, whose key lasts for four.
std::size_t peak_state_bytes(const std::string& sql, std::int64_t count) {
  source_rows sources;
  for (std::int64_t i = 0; i < count; ++i)
    sources["e"].push_back({from_nanos(i * 1'000'000'000), {i, i / 4, std::string("a"), i % 7}});
  sources["f"] = sources["e"];
  const simulation_result result =
      simulate(graph_for(sources, sql), {.engine = {.batch_rows = 100}});
  EXPECT_TRUE(result.outcome.succeeded());
  return result.peak_state_bytes;
}

bool is_flat(const std::string& sql, std::int64_t count = 1000) {
  return 2 * peak_state_bytes(sql, 3 * count) < 3 * peak_state_bytes(sql, count);
}

TEST(changes_memory, is_flat_only_under_a_state_ttl) {
  for (const std::string sql :
       {"SELECT k, max(v) FROM e GROUP BY k", "SELECT DISTINCT k FROM e",
        "SELECT * FROM e QUALIFY row_number() OVER (PARTITION BY k ORDER BY t DESC) = 1",
        "SELECT k, sum(v) AS total FROM e GROUP BY k ORDER BY total DESC LIMIT 3",
        "SELECT avg(most) FROM (SELECT max(v) AS most FROM e GROUP BY k)",
        "SELECT * FROM e FULL JOIN f USING (k)"}) {
    EXPECT_FALSE(is_flat(sql + " EMIT CHANGES")) << sql;
    EXPECT_TRUE(is_flat("SET 'table.exec.state.ttl' = '10 s'; " + sql + " EMIT CHANGES")) << sql;
  }
}

TEST(changes_memory, is_flat_where_time_closes_the_groups) {
  const std::string counts =
      "SELECT window_end, k, count(*) AS n FROM HOP(e, t, 5, 10) GROUP BY window_end, k";
  for (const std::string& sql :
       {counts, "SELECT max(n) FROM (" + counts + ") GROUP BY window_end",
        counts + " QUALIFY rank() OVER (PARTITION BY window_end ORDER BY n) = 1",
        "WITH c AS (" + counts +
            ") SELECT * FROM c a LEFT JOIN c b ON a.window_end = b.window_end AND a.k = b.k + 1",
        std::string(
            "SELECT count(*) FROM SESSION(e PARTITION BY k, t, 3) GROUP BY window_start, k")}) {
    EXPECT_TRUE(is_flat(sql + " EMIT CHANGES")) << sql;
  }
}

TEST(changes_memory, a_join_frees_each_row_when_its_own_bound_passes) {
  // The first row waits for ever, and must not keep the later ones with it.
  EXPECT_TRUE(
      is_flat("SELECT * FROM e a JOIN f b ON a.k = b.k AND b.t BETWEEN a.t AND "
              "CASE a.t WHEN 0 THEN 99999999999999 ELSE a.t + a.v END",
              9000));
}

}  // namespace
}  // namespace cep::test
