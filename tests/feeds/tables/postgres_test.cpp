// The PostgreSQL sink and look-up table, against a real server.
#include <algorithm>
#include <map>
#include <random>

#include <fmt/core.h>

#include "tests/feeds/followed_rows.hpp"
#include "tests/feeds/source_faults.hpp"
#include "tests/feeds/tables/looked_up_rows.hpp"
#include "tests/feeds/tables/postgres_server.hpp"

namespace cep::test {
namespace {

std::string postgres_table(const std::string& name) {
  return "type = 'postgres'\nurl_env = 'TEST_PG'\ntable = '" + name + "'\n";
}

class postgres : public testing::Test {
 protected:
  void SetUp() override {
    if (postgres_server::programs().empty()) GTEST_SKIP() << "no postgresql";
    if (is_unbuilt(postgres_table("t"))) GTEST_SKIP() << "no libpq";
    server_ = std::make_unique<postgres_server>();
  }

  postgres_server& server() { return *server_; }
  std::string ask(const std::string& sql) const { return server_->ask(sql); }

  /// Runs a file into the sink `out`. `more` follows the source's settings.
  process_result write(const std::string& file, const std::string& text, const std::string& sink,
                       const std::string& more = "") const {
    folder.write(file, text);
    folder.write("feed.toml", "[sinks.out]\ninput = 'in'\n" + sink +
                                  "\n[sources.in]\ntype = 'file'\npath = '" + file + "'\n" + more);
    return run_cep({{"run", "feed.toml"}, folder.path()});
  }

  scratch_folder folder;

 private:
  std::unique_ptr<postgres_server> server_;
};

TEST_F(postgres, creates_its_table_and_keeps_names_and_values_as_text) {
  ask("CREATE SCHEMA \"A b\"");
  const process_result end =
      write("in.jsonl",
            R"({"x\"); --":"a\tb\n\\.\n\\N'é","n":-9223372036854775807,"d":0.1,"m":12.5,"b":true,)"
            R"("t":"2024-03-04T05:06:07.123456Z","i":"90s","xs":[1,null]})"
            "\n"
            R"({"x\"); --":""})"
            "\n",
            postgres_table(R"(A b.t"; DROP TABLE x)"),
            R"toml(time = 'none'
columns = ['"x""); --" VARCHAR', 'n BIGINT', 'd DOUBLE', 'm DECIMAL(30, 2)', 'b BOOLEAN',
           't TIMESTAMP', 'i INTERVAL', 'xs ARRAY<BIGINT>'])toml");
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_EQ(ask(R"(SELECT "x""); --", n, d, m, b, t, i, xs FROM "A b"."t""; DROP TABLE x")"),
            "a\tb\n\\.\n\\N'é|-9223372036854775807|0.1|12.50|t|2024-03-04 "
            "05:06:07.123456+00|00:01:30|[1, null]\n"
            "|NULL|NULL|NULL|NULL|NULL|NULL|NULL\n");
  EXPECT_EQ(ask("SELECT count(*) FROM \"A b\".cep_delivered"), "0\n");
}

TEST_F(postgres, sets_aside_only_the_rows_that_the_server_refuses) {
  ask("CREATE TABLE t (more int DEFAULT 7, name text, id int CHECK (id % 100 <> 3))");
  std::string rows = "ID,name\n";
  for (int id = 1; id <= 250; ++id) rows += std::to_string(id) + ",a\n";
  const process_result end =
      write("in.csv", rows, postgres_table("t") + "on_refusal = 'skip'",
            "[queries.r]\nsql = 'SELECT line FROM \"out.rejected\"'\n" + printed("r"));
  EXPECT_EQ(end.output, "{\"line\":3}\n{\"line\":103}\n{\"line\":203}\n") << end.errors;
  EXPECT_EQ(ask("SELECT count(*), sum(id), min(more) FROM t"),
            fmt::format("247|{}|7\n", 250 * 251 / 2 - 309));
  for (const auto& [text, sink, said] :
       {std::tuple("id\n3\n", "", "violates check constraint"),
        {"nam\n1\n", "", "no column 'nam'; did you mean 'name'?"},
        {"id\n1\n", "key = ['id']", "no unique or exclusion constraint"},
        {"op,id\nbuy,1\n", "key = ['id']", "and not 'buy'"}}) {
    const process_result failed = write("in.csv", text, postgres_table("t") + sink);
    EXPECT_EQ(failed.status, 1);
    EXPECT_TRUE(has(failed.errors, said));
  }
}

/// The changes of a ranking by score, in which a key's new row often comes before its old one goes.
std::string ranking_changes(std::vector<std::pair<std::string, int>>& ranking) {
  std::mt19937 random(1);
  std::map<std::string, int> scores;
  std::string changes = "op,code,score,place\n";
  for (int step = 0; step < 2000; ++step) {
    // The empty code is NULL.
    const std::string code(random() % 12, 'k');
    if (scores.erase(code) == 0 || random() % 2 == 0)
      scores[code] = static_cast<int>(random() % 50);
    std::vector<std::pair<std::string, int>> next(scores.begin(), scores.end());
    std::ranges::stable_sort(next, {}, &std::pair<std::string, int>::second);
    next.resize(std::min<std::size_t>(next.size(), 8));
    for (std::size_t i = 0; i < std::max(next.size(), ranking.size()); ++i) {
      const bool was = i < ranking.size();
      const bool is = i < next.size();
      if (was && is && ranking[i] == next[i]) continue;
      if (was)
        changes +=
            fmt::format("{},{},{},{}\n", is ? "-U" : "-D", ranking[i].first, ranking[i].second, i);
      if (is)
        changes +=
            fmt::format("{},{},{},{}\n", was ? "+U" : "+I", next[i].first, next[i].second, i);
    }
    ranking = next;
  }
  return changes;
}

TEST_F(postgres, applies_changes_by_any_key_of_the_result) {
  std::vector<std::pair<std::string, int>> ranking;
  const std::string changes = ranking_changes(ranking);
  std::string expected;
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    expected += fmt::format("{}|{}|{}\n", ranking[i].first.empty() ? "NULL" : ranking[i].first,
                            ranking[i].second, i);
  }
  int tables = 0;
  for (const char* key :
       {"['code']", "['place']", "['score', 'code']", "['code', 'score', 'place']"}) {
    const std::string table = "t" + std::to_string(++tables);
    // With so small a backlog, there are many transactions.
    const process_result end =
        write("in.csv", changes, postgres_table(table) + "max_backlog_bytes = 1\nkey = " + key,
              "[engine]\nbatch_rows = 333");
    EXPECT_EQ(end.status, 0) << end.errors;
    EXPECT_EQ(ask("SELECT * FROM " + table + " ORDER BY place"), expected) << key;
  }
  write("in.csv", "op,code,n\n+I,a,1\n+I,,2\n+I,b,3\n", postgres_table("few") + "key = ['code']");
  write("in.csv", "op,code,n\n-D,,2\n-U,b,3\n", postgres_table("few") + "key = ['code']");
  write("in.csv", "code,n\nc,4\na,5\nc,6\n", postgres_table("few") + "key = ['code']");
  EXPECT_EQ(ask("SELECT * FROM few ORDER BY code"), "a|5\nc|6\n");
  write("in.csv", "op,n\n+I,1\n-D,1\n", postgres_table("log"));
  EXPECT_EQ(ask("SELECT * FROM log"), "+I|1\n-D|1\n");
}

TEST_F(postgres, holds_a_leaderboard_through_kills) {
  const followed_rows run("");
  run.write_topology(postgres_table("board") + "key = ['name']", "50ms",
                     R"(* FROM (SELECT *, row_number() OVER (ORDER BY points DESC, name) AS place
  FROM (SELECT name, sum(id) AS points FROM "in" GROUP BY name)) WHERE place <= 3 EMIT CHANGES)");
  std::mt19937 random(2);
  ask("CREATE TABLE scores (name text, id int)");
  for (int round = 0; round < 4; ++round) {
    std::string values;
    for (int i = 0; i < 200; ++i) {
      const std::string name(1, static_cast<char>('a' + random() % 6));
      const int points = static_cast<int>(random() % 21) - 10;
      run.add(json_row(points, name));
      values += fmt::format("INSERT INTO scores VALUES ('{}', {});", name, points);
    }
    const std::string expected =
        ask(values +
            "SELECT name, sum(id), row_number() OVER (ORDER BY sum(id) DESC, name)"
            " FROM scores GROUP BY name ORDER BY 3 LIMIT 3");
    EXPECT_EQ(std::ranges::count(expected, '\n'), 3);
    run.run_until([&] { return ask("SELECT * FROM board ORDER BY place") == expected; });
  }
}

TEST_F(postgres, gets_each_row_once_through_kills_stops_reloads_and_outages) {
  int runs = 0;
  expect_guarantee([&](const scratch_folder&) {
    const std::string table = "t" + std::to_string(++runs);
    faulty_source made = faulty_posts(true);
    made.sink = {postgres_table(table),
                 [this, table] { return ask("SELECT row_to_json(t) FROM " + table + " t"); }};
    made.set_peers_up = [this](bool is_up) { server().set_up(is_up); };
    return made;
  });
}

TEST_F(postgres, leaves_out_what_a_killed_run_wrote_unless_it_differs) {
  const followed_rows run(postgres_table("t"));
  const auto holds = [&](int count) {
    return
        [this, count] { return ask(fmt::format("SELECT count(*) >= {} FROM t", count)) == "t\n"; };
  };
  {
    const process killed(run.command);
    await_checkpoint(run.folder.file("state"), 0);
    // Rows repeat, and each counts.
    run.add(json_row(1, "a") + json_row(1, "a"));
    await_that(holds(2));
    run.add(json_row(2, "b") + json_row(3, "c") + json_row(4, "d"));
    await_that(holds(5));
  }
  run.write_topology(postgres_table("t"), "1h", R"(id, replace(name, 'c', 'x') AS name FROM "in")");
  EXPECT_TRUE(has(run.run_until(holds(7), SIGTERM).errors, "row 4 differs"));
  for (int round = 1; round <= 3; ++round) {
    run.add(json_row(1, "a"));
    run.run_until(holds(7 + round));
  }
  EXPECT_EQ(ask("SELECT string_agg(name, '' ORDER BY name) FROM t"), "aaaaabcddx\n");
}

TEST_F(postgres, is_tried_again_without_checkpoints_and_never_shows_the_password) {
  feed_run run(sink_of_stdin(postgres_table("t")));
  run.program.offer("1,a\n", std::chrono::seconds(30));
  await_that([&] { return ask("SELECT id FROM t") == "1\n"; });
  server().set_up(false);
  run.program.offer("2,b\n", std::chrono::seconds(30));
  run.program.read_errors_through("cannot reach PostgreSQL's table 't'");
  server().set_up(true);
  const process_result end = run.program.finish("3,c\n");
  EXPECT_EQ(end.status, 0);
  EXPECT_FALSE(has(end.errors, "hush"));
  EXPECT_EQ(ask("SELECT id FROM t ORDER BY id"), "1\n2\n3\n");
  ::setenv("TEST_PG", (server().url() + "?hush").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const process_result refused = write("in.csv", "id\n1\n", postgres_table("t"));
  EXPECT_TRUE(has(refused.errors, "holds no connection string"));
  EXPECT_FALSE(has(refused.errors, "hush"));
}

TEST_F(postgres, is_read_with_the_types_of_its_columns) {
  ask(R"(CREATE DOMAIN price AS numeric(6, 2);
CREATE TABLE t (i int, p price, r real, b bool, c char(3), ip inet, d date, z timestamptz(3),
                v interval, xs int[], "N n" text);
INSERT INTO t VALUES
  (2, 1.5, 0.5, true, 'a', '10.0.0.1', '2024-02-29', '2024-01-01 01:00:00.25+01', '-1 day', '{1,2}', 'NULL'),
  (1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '');
CREATE VIEW endless AS SELECT 1 AS i, 'infinity'::date AS d)");
  const auto query = [](const std::string& table, const std::string& list) {
    return run_cep(
        {{"query", "--format", "jsonl",
          "CREATE TABLE t WITH ('connector' = 'postgres', 'url_env' = 'TEST_PG', 'table' = '" +
              table + "'); SELECT " + list + " FROM t"}});
  };
  const process_result all = query("t", "*");
  EXPECT_EQ(
      all.output,
      R"({"i":1,"p":null,"r":null,"b":null,"c":null,"ip":null,"d":null,"z":null,"v":null,"xs":null,"N n":""})"
      "\n"
      R"({"i":2,"p":1.50,"r":0.5,"b":true,"c":"a","ip":"10.0.0.1","d":"2024-02-29T00:00:00Z",)"
      R"("z":"2024-01-01T00:00:00.25Z","v":"-86400s","xs":"[1,2]","N n":"NULL"})"
      "\n")
      << all.errors;
  EXPECT_EQ(query("endless", "i").output, "{\"i\":1}\n");
  EXPECT_TRUE(has(query("endless", "d").errors, "holds 'infinity', which is no TIMESTAMP"));
  EXPECT_TRUE(has(query("T", "i").errors, "there is none of that name"));
}

TEST_F(postgres, is_looked_up_in_through_edits_outages_and_resumes) {
  ask("CREATE TABLE names AS SELECT 'a' AS code, 'old' AS name");
  looked_up_rows rows;
  rows.write_topology(postgres_table("names") + "refresh = '100ms'", seldom_checkpoints);
  {
    process program(rows.command);
    EXPECT_EQ(rows.name_of("a"), "old");
    ask("UPDATE names SET name = 'new'");
    program.read_errors_through("is read again, after row 1");
    server().set_up(false);
    program.read_errors_through("the table 'names' stays as it was");
    EXPECT_EQ(rows.name_of("a"), "new");
    program.send_signal(SIGTERM);
    EXPECT_EQ(program.wait().status, 0);
  }
  rows.write_topology(postgres_table("names"), seldom_checkpoints);
  {
    process program(rows.command);
    EXPECT_EQ(rows.name_of("a"), "new");
    server().set_up(true);
    ask("UPDATE names SET name = 'newer'");
    program.send_signal(SIGHUP);
    program.read_errors_through("reset: ");
    EXPECT_EQ(rows.name_of("a"), "newer");
  }
  rows.command.arguments.insert(rows.command.arguments.end(), {"--sinks-to", "tried"});
  EXPECT_TRUE(has(run_cep(rows.command).errors, "would read a real PostgreSQL table"));
}

}  // namespace
}  // namespace cep::test
