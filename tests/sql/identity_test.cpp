// Which edits of a query change its stages' identities, and which do not.
#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "libcep/state/stable_hash.hpp"
#include "tests/sql/planned_sources.hpp"

namespace cep::test {
namespace {

using hashes = std::multiset<std::uint64_t>;
using texts = std::vector<std::string>;

/// Of all the stages of a query.
struct identities {
  hashes logic;
  hashes states;
  hashes conditions;
  hashes parts;
  texts labels;
};

identities identities_of(const std::string& script) {
  identities found;
  const graph stages = graph_of_query(script);
  for (const graph_stage& each : stages.stages()) {
    if (owner_name(each.name) != "q" || each.inputs.empty()) continue;
    const stage_identity& identity = each.plan.identity;
    found.logic.insert(identity.logic);
    if (identity.state != 0) found.states.insert(identity.state);
    found.conditions.insert(identity.conditions.begin(), identity.conditions.end());
    for (const state_part& part : identity.parts) {
      found.parts.insert(part.id);
      found.labels.push_back(part.label);
    }
  }
  return found;
}

std::string edited(const std::string& script, const std::string& from, const std::string& to) {
  const std::size_t place = script.find(from);
  EXPECT_NE(place, std::string::npos) << from;
  return std::string(script).replace(place, from.size(), to);
}

void expect_same_state(const std::string& one, const std::string& other) {
  SCOPED_TRACE(one + "\n" + other);
  const identities before = identities_of(one);
  const identities after = identities_of(other);
  EXPECT_FALSE(before.states.empty());
  EXPECT_EQ(before.states, after.states);
  EXPECT_EQ(before.conditions, after.conditions);
  EXPECT_EQ(before.parts, after.parts);
}

/// A query over `s`, which has the aliases $a and $b, and edits that each need other state.
struct stateful_query {
  std::string select;
  std::vector<std::pair<std::string, std::string>> edits;

  std::string script(const std::string& a = "a", const std::string& b = "b") const {
    return absl::StrReplaceAll("WITH s AS (SELECT t, side AS $a, v + 1 AS $b, w FROM e) " + select,
                               {{"$a", a}, {"$b", b}});
  }
};

const std::vector<stateful_query> stateful_queries = {
    {"SELECT sum($b) FROM HOP(s, t, 5, 10) GROUP BY window_end, $a",
     {{"5, 10", "5, 15"},
      {"5, 10", "2, 10"},
      {"HOP", "CUMULATE"},
      {"window_end, a", "window_end"}}},
    {"SELECT sum($b) FROM SESSION(s PARTITION BY $a, t, 3) GROUP BY window_end, $a",
     {{"t, 3", "t, 4"}}},
    {"SELECT * FROM SESSION(s PARTITION BY $a, t, 3)", {{"t, 3", "t, 4"}, {"v + 1", "v + 2"}}},
    {"SELECT $a, max($b) FROM s WHERE $b > 3 GROUP BY $a", {{"GROUP BY a", "GROUP BY a, w"}}},
    {"SELECT DISTINCT $a, $b FROM s", {{"v + 1", "v + 2"}}},
    {"SELECT $b FROM s ORDER BY $a LIMIT 4",
     {{"BY a", "BY a DESC"}, {"BY a", "BY a NULLS FIRST"}, {"LIMIT 4", "LIMIT 5"}}},
    {"SELECT $b FROM s QUALIFY rank() OVER (PARTITION BY $a ORDER BY $b) <= 2",
     {{"<= 2", "<= 3"}, {"rank", "dense_rank"}, {"v + 1", "v + 2"}}},
    {"SELECT sum($b) OVER (PARTITION BY $a ORDER BY t ROWS 3 PRECEDING), lag(w, 2) OVER (PARTITION "
     "BY $a ORDER BY t) FROM s",
     {{"ROWS 3", "ROWS 4"}, {"ROWS 3", "RANGE 3"}, {"w, 2", "w, 1"}, {"lag(w", "lag(b"}}},
    {"SELECT $b, x FROM s JOIN f ON $a = k AND f.t BETWEEN s.t AND s.t + 5 AND $b > x",
     {{"+ 5", "+ 6"}, {"JOIN", "LEFT JOIN"}, {"a = k", "a = y"}, {"b > x", "b >= x"}}},
    {"SELECT $b, x FROM s ASOF JOIN f ON $a = k AND s.t >= f.t", {{">=", ">"}}},
    {"SELECT $b, name FROM s JOIN names ON $a = k", {{"JOIN", "LEFT JOIN"}}},
    {"SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY $a ORDER BY t MEASURES sum(U.w) AS n PATTERN "
     "(S U+) WITHIN 9 DEFINE U AS $b > S.$b)",
     {{"U+", "U*"},
      {"WITHIN 9", "WITHIN 8"},
      {"b > S", "b >= S"},
      {"S.b", "FIRST(b)"},
      {"v + 1", "v + 2"},
      {" PATTERN", " AFTER MATCH SKIP TO NEXT ROW PATTERN"}}}};

TEST(identity, is_given_to_every_stage_of_a_query) {
  for (const stateful_query& query : stateful_queries) {
    const graph stages = graph_of_query(query.script());
    for (const graph_stage& each : stages.stages()) {
      if (owner_name(each.name) != "q" || each.inputs.empty()) continue;
      const stage_identity& identity = each.plan.identity;
      SCOPED_TRACE(each.name + " of " + query.select);
      EXPECT_NE(identity.role, stage_role::custom);
      EXPECT_TRUE(identity.logic != 0 || each.name.find(".gather") != std::string::npos);
      const bool holds_none =
          identity.role == stage_role::stateless || identity.role == stage_role::union_all;
      EXPECT_EQ(identity.state == 0, holds_none);
      EXPECT_EQ(each.plan.definition.empty(), holds_none);
    }
  }
}

TEST(identity, ignores_aliases_layout_and_letter_case) {
  for (const stateful_query& query : stateful_queries) {
    const std::string other =
        "\n\n  " + absl::StrReplaceAll(query.script("Zed", "A"), {{"SELECT", "select"},
                                                                  {" FROM e", " /* all */\nFROM E"},
                                                                  {"v + 1", "(V+1)"},
                                                                  {"sum", "SUM"}});
    expect_same_state(query.script(), other);
    EXPECT_EQ(identities_of(query.script()).logic, identities_of(other).logic) << query.select;
  }
}

TEST(identity, of_state_changes_with_each_edit_that_the_state_depends_on) {
  for (const stateful_query& query : stateful_queries) {
    const identities before = identities_of(query.script());
    // The same alias for another column.
    EXPECT_NE(identities_of(edited(query.script(), "side", "code")).states, before.states)
        << query.select;
    for (const auto& [from, to] : query.edits) {
      const identities after = identities_of(edited(query.script(), from, to));
      EXPECT_NE(after.states, before.states) << query.select << ": " << to;
      EXPECT_NE(after.logic, before.logic) << query.select << ": " << to;
    }
  }
}

TEST(identity, of_state_outlasts_a_filter_upstream) {
  for (const stateful_query& query : stateful_queries) {
    const identities before = identities_of(query.script());
    const identities after =
        identities_of(edited(query.script(), "FROM e", "FROM e WHERE code > 1"));
    EXPECT_EQ(after.states, before.states) << query.select;
    EXPECT_EQ(after.parts, before.parts) << query.select;
    EXPECT_EQ(after.conditions.size(), before.conditions.size() + 1) << query.select;
    EXPECT_TRUE(std::ranges::includes(after.conditions, before.conditions)) << query.select;
  }
}

TEST(identity, has_a_part_for_each_aggregate) {
  for (const char* script : {"SELECT sum(v)@ FROM TUMBLE(e, t, 5) GROUP BY window_end",
                             "SELECT sum(v)@ FROM e GROUP BY k"}) {
    const identities one = identities_of(edited(script, "@", ""));
    const identities two = identities_of(edited(script, "@", ", max(w)"));
    EXPECT_EQ(two.states, one.states);
    EXPECT_EQ(two.labels, (texts{"sum(v)", "max(w)"}));
    EXPECT_TRUE(std::ranges::includes(two.parts, one.parts));
    for (const char* other :
         {"sum(w)@", "avg(v)@", "sum(DISTINCT v)@", "sum(v) FILTER (WHERE w > 0)@"}) {
      const identities changed = identities_of(edited(edited(script, "sum(v)@", other), "@", ""));
      EXPECT_EQ(changed.states, one.states) << other;
      EXPECT_NE(changed.parts, one.parts) << other;
    }
  }
  const std::string over = " FROM e WINDOW r AS (ORDER BY t ROWS 3 PRECEDING)";
  const identities one = identities_of("SELECT sum(v) OVER r" + over);
  const identities two = identities_of("SELECT max(w) OVER r, sum(v) OVER r" + over);
  EXPECT_EQ(two.states, one.states);
  EXPECT_EQ(two.labels, (texts{"max(w)", "sum(v)"}));
  EXPECT_TRUE(std::ranges::includes(two.parts, one.parts));
}

TEST(identity, has_a_part_for_each_column_that_is_held) {
  const auto labels = [](const std::string& script) { return identities_of(script).labels; };
  const std::string sides = "FROM (SELECT t, v FROM e) a @ JOIN (SELECT t, x FROM f) b ON ";
  const std::string within = "b.t BETWEEN a.t - 1 AND a.t + 1";
  EXPECT_EQ(labels(edited(sides, "@", "") + within), (texts{"t", "v", "t", "x"}));
  EXPECT_EQ(labels(edited(sides, "@", "SEMI") + within), (texts{"t", "v"}));
  EXPECT_EQ(labels(edited(sides, "@", "") + "b.t BETWEEN a.t + 1 AND a.t + 2"), (texts{"t", "v"}));
  EXPECT_EQ(labels(edited(sides, "@", "ASOF") + "a.t >= b.t"), (texts{"t", "x"}));
  EXPECT_EQ(labels("SELECT v, name FROM e JOIN names USING (k)"), (texts{"k", "name"}));
  EXPECT_EQ(labels("SELECT lag(w) OVER (ORDER BY t) FROM e"), texts{"w"});
  EXPECT_EQ(labels("SELECT v FROM e WHERE k = 0 ORDER BY w"), (texts{"v", "w"}));
  EXPECT_EQ(labels("FROM e MATCH_RECOGNIZE (MEASURES A.w AS n PATTERN (A) DEFINE A AS v > 0)"),
            (texts{"v", "w"}));
}

TEST(identity, is_the_same_whether_or_not_projections_are_fused) {
  // A view that is read twice is computed once, and so is not fused with its readers.
  const std::string script =
      "CREATE VIEW s AS SELECT 2 AS two, v * 3 AS triple, k > 0 AND w > 0 AS good FROM e; @"
      "SELECT sum(triple + (two + 1)) FROM s WHERE good AND triple < 90 GROUP BY triple % two";
  const std::string unfused = edited(script, "@", "CREATE VIEW unused AS FROM s;");
  EXPECT_NE(identities_of(unfused).logic, identities_of(edited(script, "@", "")).logic);
  expect_same_state(edited(script, "@", ""), unfused);
  expect_same_state(
      unfused,
      "SELECT sum(v * 3 + 3) FROM e WHERE v * 3 < 90 AND w > 0 AND k > 0 GROUP BY v * 3 % 2");
}

TEST(identity, above_a_union_ignores_the_order_nesting_and_labels_of_its_branches) {
  const std::string a = "SELECT 'a' AS label, v AS n FROM e";
  const std::string b = "SELECT 'b' AS label, x AS n FROM f WHERE y > 0";
  const std::string c = "SELECT 'c' AS label, w AS n FROM e";
  const auto total = [](const std::string& rows) {
    return "SELECT sum(n) FROM (" + rows + ") GROUP BY label";
  };
  const std::string all = " UNION ALL ";
  expect_same_state(total(a + all + b + all + c), total(c + all + a + all + b));
  expect_same_state(total(a + all + b + all + c), total("FROM (" + b + all + c + ")" + all + a));
  expect_same_state(total(a + all + b), total(a + all + b + all + edited(a, "'a'", "'d'")));
  EXPECT_NE(identities_of(total(a + all + b)).parts, identities_of(total(c + all + b)).parts);
  expect_same_state("SELECT count(*) FROM e GROUP BY k",
                    "SELECT count(*) FROM (SELECT k FROM e UNION ALL SELECT k FROM f) GROUP BY k");
}

TEST(identity, tells_apart_columns_that_derive_alike) {
  for (const std::string rows :
       {"SELECT 1 AS a, 2 AS b FROM e UNION ALL SELECT 3, 4 FROM f",
        "SELECT v AS a, w AS b FROM e UNION ALL SELECT w, v FROM e",
        "SELECT l.v AS a, r.v AS b FROM e l JOIN e r ON r.t BETWEEN l.t AND l.t + 1",
        "SELECT l.name AS a, r.name AS b FROM e JOIN names l ON l.k = v JOIN names r ON r.k = w",
        "SELECT n AS a, count(*) AS b FROM (SELECT count(*) AS n FROM e GROUP BY k) GROUP BY n"}) {
    EXPECT_NE(identities_of("SELECT DISTINCT a FROM (" + rows + ")").states,
              identities_of("SELECT DISTINCT b FROM (" + rows + ")").states)
        << rows;
  }
}

TEST(identity, downstream_outlasts_a_look_up_and_another_size_of_window) {
  const identities plain = identities_of("SELECT sum(v) FROM e GROUP BY side");
  const identities enriched =
      identities_of("SELECT sum(v) FROM e JOIN names USING (k) GROUP BY side");
  EXPECT_TRUE(std::ranges::includes(enriched.states, plain.states));
  EXPECT_TRUE(std::ranges::includes(enriched.parts, plain.parts));

  const std::string script =
      "SELECT max(n) FROM (SELECT k, sum(v) AS n FROM TUMBLE(e, t, 5) GROUP BY window_end, k) "
      "GROUP BY k";
  const identities before = identities_of(script);
  const identities after = identities_of(edited(script, "t, 5", "t, 6"));
  EXPECT_EQ(after.parts, before.parts);
  EXPECT_EQ(std::ranges::count_if(after.states,
                                  [&](auto state) { return before.states.contains(state); }),
            1);
}

TEST(identity, of_logic_covers_what_a_description_cuts_off) {
  std::string list = "0";
  for (int i = 1; i < 600; ++i) list += ", " + std::to_string(i);
  const identities before = identities_of("FROM e WHERE v IN (" + list + ", 1000)");
  const identities after = identities_of("FROM e WHERE v IN (" + list + ", 1001)");
  EXPECT_NE(after.logic, before.logic);
  EXPECT_NE(after.conditions, before.conditions);

  const auto of_values = [](const std::string& rows) {
    const graph stages = graph_of_query("FROM (VALUES " + rows + ")");
    return stages.at(stages.find_stream("q")->id.stage).plan.identity;
  };
  EXPECT_EQ(of_values("(1), (2)").logic, of_values("( 1 ),( 1 + 1 )").logic);
  EXPECT_NE(of_values("(1), (2)").logic, of_values("(1), (3)").logic);
  EXPECT_NE(of_values("(1), (2)").state, of_values("(1), (3)").state);
}

TEST(identity, of_logic_covers_what_a_pattern_gives_out) {
  const std::string script =
      "FROM e MATCH_RECOGNIZE (ORDER BY t MEASURES U.v AS n PATTERN (U+) WITHIN 5 DEFINE U AS v > "
      "0)";
  const identities before = identities_of(script);
  EXPECT_EQ(identities_of(absl::StrReplaceAll(script, {{"U.", "X."}, {"U+", "X+"}, {" U ", " X "}}))
                .logic,
            before.logic);
  for (const std::string& other :
       {edited(script, "U.v", "FIRST(U.v)"), edited(script, "U.v", "U.v + 1")}) {
    EXPECT_NE(identities_of(other).logic, before.logic) << other;
    EXPECT_EQ(identities_of(other).states, before.states) << other;
  }
  const std::string named = edited(script, "U.v", "CLASSIFIER()");
  EXPECT_NE(identities_of(absl::StrReplaceAll(named, {{"U+", "X+"}, {" U ", " X "}})).logic,
            identities_of(named).logic);
}

TEST(stable_hash, is_of_a_fixed_encoding) {
  using namespace std::string_view_literals;
  const std::variant<bool, std::int16_t> second = std::int16_t{7};
  EXPECT_EQ(
      stable_hash("ab", std::optional<std::uint8_t>(9), std::vector<bool>{true, false}, second),
      detail::hash_of_bytes("\2\0\0\0\0\0\0\0ab"
                            "\1\11"
                            "\2\0\0\0\0\0\0\0\1\0"
                            "\1\0\0\0\0\0\0\0\7\0"sv));
}

}  // namespace
}  // namespace cep::test
