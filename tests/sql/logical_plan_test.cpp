// The plan of several queries, between binding and lowering.
#include "libcep/plan/logical/logical_plan.hpp"

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "libcep/plan/lower/lowering.hpp"
#include "libcep/plan/lower/plan_text.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"
#include "libcep/sql/parser.hpp"
#include "tests/sql/planned_sources.hpp"

namespace cep::test {
namespace {

/// Of the queries q0, q1 and so on.
logical_plan bound_plan(const std::vector<std::string>& scripts) {
  logical_plan plan;
  plan.name_streams_of(graph_of_sources());
  for (const std::string& script : scripts) {
    bind_script(plan, sql::parse(script), {.name = "q" + std::to_string(plan.parts.size())});
  }
  return plan;
}

const plan_node& root_of(const logical_plan& plan, std::size_t part = 0) {
  return *plan.parts[part].results.back().node;
}

/// That of the last query's GROUP BY.
stage_identity group_identity(const std::vector<std::string>& scripts) {
  logical_plan plan = bound_plan(scripts);
  rewrite(plan);
  graph stages = graph_of_sources();
  lowering target(stages, {});
  for (const plan_part& part : plan.parts) target.add(part);
  for (const graph_stage& each : stages.stages()) {
    if (each.name == plan.parts.back().name + ".group") return each.plan.identity;
  }
  throw std::logic_error("there is no GROUP BY");
}

TEST(logical_plan, hashes_equal_work_alike_in_any_query) {
  const logical_plan plan =
      bound_plan({"SELECT k, sum(v) AS a FROM e WHERE w > 1 GROUP BY k",
                  "select K as key, SUM(n) b from (select k, v as n from E where w > 1) group by 1",
                  "SELECT k, sum(v) AS a FROM e WHERE w > 2 GROUP BY k", "SELECT t FROM e",
                  "SELECT t FROM f"});
  EXPECT_EQ(root_of(plan, 0).hash, root_of(plan, 1).hash);
  EXPECT_EQ(root_of(plan, 0).logic, root_of(plan, 2).logic);
  EXPECT_NE(root_of(plan, 0).hash, root_of(plan, 2).hash);
  EXPECT_NE(root_of(plan, 3).hash, root_of(plan, 4).hash);
}

TEST(logical_plan, has_its_ranks_limited_by_a_pass) {
  logical_plan plan = bound_plan({"FROM e QUALIFY rank() OVER (ORDER BY v) BETWEEN 2 AND 3"});
  const auto max_rank = [&] { return root_of(plan).inputs[0]->as<top_n_spec>()->max_rank; };
  EXPECT_EQ(max_rank(), std::nullopt);
  limit_ranks(plan);
  EXPECT_EQ(max_rank(), 3U);
}

TEST(logical_plan, has_picks_merged_into_a_union_by_a_pass) {
  logical_plan plan = bound_plan({"SELECT v, 1 FROM e UNION ALL SELECT x + 1, 2 FROM f"});
  const schema columns = root_of(plan).columns;
  EXPECT_NE(root_of(plan).inputs[0]->as<project_op>(), nullptr);
  merge_union_picks(plan);
  EXPECT_NE(root_of(plan).inputs[0]->as<scan_op>(), nullptr);
  EXPECT_NE(root_of(plan).inputs[1]->as<project_op>(), nullptr);
  EXPECT_EQ(root_of(plan).columns, columns);
}

TEST(logical_plan, keeps_a_view_shared_through_the_passes) {
  logical_plan plan =
      bound_plan({"WITH top AS (FROM e QUALIFY rank() OVER (ORDER BY v) <= 3) "
                  "SELECT v FROM top UNION ALL SELECT w FROM top"});
  rewrite(plan);
  EXPECT_EQ(root_of(plan).inputs[0], root_of(plan).inputs[1]);
  EXPECT_NE(plan_text(plan.parts[0]).find("up to 3"), std::string::npos);
}

TEST(logical_plan, traces_columns_through_the_queries_that_give_them) {
  const stage_identity whole = group_identity({"SELECT sum(v + 1) FROM e GROUP BY side"});
  const std::string reader = "SELECT sum(n) FROM q0 GROUP BY key";
  const stage_identity split = group_identity({"SELECT side AS key, v + 1 AS n FROM e", reader});
  EXPECT_EQ(split.state, whole.state);
  EXPECT_EQ(split.parts.at(0).id, whole.parts.at(0).id);
  const stage_identity other = group_identity({"SELECT code AS key, v + 2 AS n FROM e", reader});
  EXPECT_EQ(other.logic, split.logic);
  EXPECT_NE(other.state, whole.state);
  EXPECT_NE(other.parts.at(0).id, whole.parts.at(0).id);
}

}  // namespace
}  // namespace cep::test
