// What a user sees of a rule set: its columns and order, its mistakes, its status, and its edits.
#include <chrono>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/rules/rule_folder.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* piped_set =
    "sources.e = {type = 'file', path = '-', format = 'csv', header = false, time = 't:s', "
    "columns = ['t BIGINT', 'k VARCHAR', 'v BIGINT']}\n"
    "queries.alerts.files = 'rules/*.sql'\n"
    "sinks.out = {type = 'file', path = '-', format = 'csv', input = 'alerts'}\n";

std::string sums(int least, const std::string& filter = "TRUE", int seconds = 10) {
  return fmt::format(
      "SELECT k, sum(v) AS v FROM TUMBLE(e, t, INTERVAL '{}' SECOND) WHERE {} "
      "GROUP BY window_start, window_end, k HAVING sum(v) >= {}",
      seconds, filter, least);
}

class rule_set : public testing::Test {
 protected:
  rule_set() { folder.write("run.toml", piped_set); }

  lines output_for(const std::string& rows, lines flags = {}) const {
    const process_result result = run_cep(folder.setup("run", std::move(flags)), rows);
    EXPECT_EQ(result.status, 0) << result.errors;
    return split_lines(result.output);
  }

  std::string refusal(lines flags = {}) const {
    const process_result result = run_cep(folder.setup("check", std::move(flags)));
    EXPECT_EQ(result.status, 2);
    return result.errors;
  }

  /// Feeds rows, and expects these lines before any more are fed.
  static void exchange(process& running, const std::string& rows, const lines& expected) {
    ASSERT_EQ(running.offer(rows, std::chrono::minutes(1)), rows.size());
    for (const std::string& line : expected) EXPECT_EQ(running.read_line(), line + "\n");
  }

  rule_folder folder;
};

TEST_F(rule_set, has_the_columns_of_all_its_rules_by_name) {
  folder.put("b", "SELECT v, t FROM e WHERE v > 1");
  folder.put("a", "SELECT k, v FROM e WHERE k = 'x'");
  folder.put("every row", "SELECT * FROM e");
  folder.write("rules/notes.txt", "no rule");
  folder.write("rules/.hidden.sql", "no rule");
  const lines expected{"rule,k,v,t", "b,,2,1", "every row,y,2,1",
                       "a,x,3,",     "b,,3,1", "every row,x,3,1"};
  EXPECT_EQ(output_for("1,y,2\n1,x,3\n"), expected);
  EXPECT_EQ(output_for("1,y,2\n1,x,3\n", {"--set=queries.alerts.files=rules"}), expected);
}

TEST_F(rule_set, gives_a_result_as_soon_as_a_query_would) {
  folder.put("pair",
             "SELECT k, v FROM e MATCH_RECOGNIZE (ORDER BY t MEASURES A.k AS k, B.v AS v "
             "PATTERN (A B) DEFINE A AS v = 1, B AS v = 2)");
  folder.put("alone",
             "SELECT k, v FROM e MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES A.v AS v "
             "ONE ROW PER MATCH SHOW TIMEOUT MATCHES PATTERN (A B) WITHIN INTERVAL '5' SECOND "
             "DEFINE A AS v = 2)");
  folder.put("sums", sums(3));
  folder.put("high", "SELECT k, v FROM e WHERE v > 5");
  process running(folder.setup("run"));
  exchange(running, "1,x,1\n2,x,2\n", {"rule,k,v", "pair,x,2"});
  exchange(running, "2,y,9\n", {"high,y,9"});
  exchange(running, "7,z,0\n", {"alone,x,2"});
  exchange(running, "10,z,0\n", {"sums,x,3", "sums,y,9"});
  EXPECT_EQ(running.finish().output, "");
}

TEST_F(rule_set, finds_rules_by_prefixes_and_expressions_that_begin_alike) {
  const lines conditions = {"k LIKE 'a%'",
                            "k LIKE 'ab%'",
                            "k LIKE 'abé%'",
                            "k LIKE 'ad%'",
                            "regexp_like(k, 'q\\.x?1')",
                            "regexp_like(k, 'q\\.x2')",
                            "regexp_like(k, '^q\\.x*3')"};
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    folder.put(std::to_string(i), "SELECT k FROM e WHERE " + conditions[i]);
  }
  EXPECT_EQ(output_for("1,abéc,0\n1,ac,0\n1,b,0\n1,ad,0\n1,-q.1,0\n1,q.x2,0\n1,q.3,0\n1,-q.3,0\n"),
            (lines{"rule,k", "0,abéc", "1,abéc", "2,abéc", "0,ac", "0,ad", "3,ad", "4,-q.1",
                   "5,q.x2", "6,q.3"}));
}

TEST_F(rule_set, can_be_read_by_event_time) {
  folder.put("a", "SELECT t, k FROM e WHERE v = 1");
  folder.put("b", "SELECT t, k FROM e WHERE v < 3");
  EXPECT_EQ(
      output_for("1,x,1\n2,x,2\n3,y,1\n12,y,2\n",
                 {"--set=queries.calm.sql=SELECT * FROM THROTTLE(alerts PARTITION BY rule, t, "
                  "INTERVAL '10' SECOND)",
                  "--set=sinks.out.input=calm"}),
      (lines{"rule,t,k", "a,1,x", "b,1,x", "b,12,y"}));
}

TEST_F(rule_set, puts_op_first_if_a_rule_gives_changes) {
  folder.put("high", "SELECT k, v FROM e WHERE v > 1");
  folder.put("total", "SELECT k, sum(v) AS v FROM e GROUP BY k EMIT CHANGES");
  EXPECT_EQ(output_for("1,x,1\n2,x,2\n"),
            (lines{"op,rule,k,v", "+I,total,x,1", "+I,high,x,2", "-U,total,x,1", "+U,total,x,3"}));
}

TEST_F(rule_set, names_the_file_and_place_of_a_mistake) {
  folder.put("good", "SELECT k, v FROM e");
  for (const auto& [sql, message] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT k\nFROM e WHERE w > 1", "bad.sql:2:14: error: unknown column 'w'"},
           {"SELECT k FROM f", "bad.sql:1:15: error: unknown input 'f'"},
           {"SELECT k FROM alerts", "cycle"},
           {"SELECT FROM", "bad.sql:1:8"},
           {"-- off", "bad.sql:1:"},
           {"SELECT k AS v FROM e", "'v' is BIGINT here, but VARCHAR in the rule 'bad'"},
           {"SELECT k AS rule FROM e", "bad.sql:1:1: error: the column 'rule'"},
           {"SELECT * FROM 'other.csv'", "a rule cannot have a table or a file of its own"},
           {"INSERT INTO other SELECT k FROM e", "cannot go INTO"}}) {
    folder.put("bad", sql);
    EXPECT_THAT(refusal(), HasSubstr(message)) << sql;
  }
  for (int i = 0; i < 30; ++i) folder.put(fmt::format("bad{}", i), "SELECT FROM");
  EXPECT_THAT(refusal(), HasSubstr("31 mistakes, of which the first 10 are shown"));
  EXPECT_THAT(refusal({"--set=queries.alerts.files=rulez/*.sql"}), HasSubstr("cannot list"));
  EXPECT_THAT(refusal({"--set=queries.alerts.sql=SELECT 1"}), HasSubstr("needs no 'sql'"));
}

TEST_F(rule_set, is_suggested_for_hundreds_of_queries) {
  folder.put("a", "SELECT v FROM e");
  for (const int count : {20, 200}) {
    std::string queries;
    for (int i = 0; i < count; ++i)
      queries += fmt::format("queries.q{0}.sql = 'SELECT v FROM e WHERE v = {0}'\n", i);
    folder.write("run.toml", piped_set + queries);
    const std::string errors = run_cep(folder.setup("check")).errors;
    EXPECT_EQ(errors.find("queries read the source 'e'") != std::string::npos, count == 200);
  }
}

TEST_F(rule_set, names_the_rule_that_rejects_a_row) {
  folder.put("ratio", "SELECT 10 / v AS v FROM e");
  folder.put("twin", "SELECT 10 / v AS v FROM e");
  const process_result lenient = run_cep(folder.setup("run"), "1,x,0\n");
  EXPECT_THAT(lenient.errors, HasSubstr("the rule 'ratio': rejected a row: division by zero"));
  EXPECT_THAT(lenient.errors, HasSubstr("alerts: 0 late, 2 rejected"));
  EXPECT_THAT(lenient.errors, Not(HasSubstr("matches by rule")));
  const process_result strict = run_cep(folder.setup("run", {"--strict"}), "1,x,0\n");
  EXPECT_EQ(strict.status, 1);
  EXPECT_THAT(strict.errors, HasSubstr("the rule 'ratio'"));
}

TEST_F(rule_set, shares_a_window_only_among_rules_with_one_history) {
  folder.put("a", sums(1));
  folder.put("b", sums(2));
  folder.put("c", sums(3));
  folder.put("d", sums(4));
  folder.put("echo", "SELECT k, v FROM e WHERE k = 'echo'");
  EXPECT_THAT(run_cep(folder.setup("explain")).output, HasSubstr("4 rules in 5 steps"));
  process running(folder.setup("run"));
  exchange(running, "1,x,5\n2,echo,0\n", {"rule,k,v", "echo,echo,0"});
  folder.put("b", sums(2, "v < 10"));
  folder.put("c", sums(3, "TRUE", 5));
  folder.remove("d");
  folder.put("new", sums(1));
  EXPECT_THAT(reload(running), HasSubstr("(added 'new'; edited 'b', 'c'; removed 'd')"));
  const process_result result = running.finish("3,x,20\n4,x,1\n");
  EXPECT_EQ(split_lines(result.output), (lines{"c,x,21", "a,x,26", "b,x,6", "new,x,21"}));
  EXPECT_THAT(result.errors, HasSubstr("in 'alerts', 'c': a step has another definition"));
  EXPECT_THAT(result.errors, HasSubstr("in 'alerts', 'b': the rule keeps what it has made"));
}

TEST_F(rule_set, follows_its_folder_from_when_that_is_empty) {
  folder.write("run.toml", std::string(piped_set) +
                               "sinks.all = {type = 'file', path = 'all.jsonl', input = 'e'}\n");
  process running(folder.setup("run", {"--watch", "--set=sinks.out.format=jsonl"}));
  running.read_errors_through("has no rules");
  exchange(running, "1,x,1\n", {});
  await_that([&] {
    return std::filesystem::exists(folder.file("all.jsonl")) &&
           !folder.lines_of("all.jsonl").empty();
  });
  folder.put("a", "SELECT v FROM e");
  running.read_errors_through("added 'a'");
  exchange(running, "2,x,2\n", {R"({"rule":"a","v":2})"});
  folder.put("b", "SELECT w FROM e");
  running.read_errors_through("not reloaded");
  exchange(running, "3,x,3\n", {R"({"rule":"a","v":3})"});
  folder.put("b", "SELECT -v AS v FROM e");
  running.read_errors_through("added 'b'");
  folder.remove("a");
  running.read_errors_through("removed 'a'");
  EXPECT_EQ(running.finish("4,x,4\n").output, "{\"rule\":\"b\",\"v\":-4}\n");
}

TEST_F(rule_set, runs_on_a_node_and_shows_each_rules_matches) {
  const node_set nodes({"far"});
  folder.write("run.toml", nodes.tables() + piped_set +
                               "threads.there = {node = 'far', actors = ['alerts']}\n");
  for (int i = 0; i < 12; ++i) {
    folder.put(fmt::format("is{}", i), fmt::format("SELECT k, v FROM e WHERE v = {}", i));
  }
  folder.put("sums", sums(1));
  process running(folder.setup("run"));
  exchange(running, "1,x,7\n2,x,7\n", {"rule,k,v", "is7,x,7", "is7,x,7"});
  folder.put("is7", "SELECT k, v FROM e WHERE v = 70");
  reload(running);
  exchange(running, "3,x,70\n", {"is7,x,70"});
  const std::string table = run_cep(folder.setup("status")).output;
  EXPECT_THAT(table, testing::ContainsRegex("MATCHES\nalerts +is7 +3\n"));
  EXPECT_THAT(table, HasSubstr("and 3 more rules"));
  EXPECT_THAT(run_cep(folder.setup("status", {"--format=json"})).output, HasSubstr(R"("is7":3)"));
  EXPECT_EQ(running.finish().output, "sums,x,84\n");
}

}  // namespace
}  // namespace cep::test
