// `cep query` with changes, and scripts that declare their own sinks.

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/cli/expectations.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

class live_sql : public testing::Test {
 protected:
  live_sql() { folder.write("t.csv", "t,k,v\n1,a,1\n2,b,5\n61,a,9\n"); }

  process_result cep(const strings& arguments, std::string_view input = {}) const {
    return run_cep({arguments, folder.path()}, input);
  }

  scratch_folder folder;
};

TEST_F(live_sql, answers_while_its_pipe_is_open) {
  process running(
      {{"query", "SELECT k, sum(v) AS n FROM t GROUP BY k", "--emit", "changes", "--from", "t=-"}});
  running.offer("k,v\na,1\n", std::chrono::minutes(1));
  EXPECT_EQ(running.read_line(), "op,k,n\n");
  EXPECT_EQ(running.read_line(), "+I,a,1\n");
  EXPECT_EQ(running.finish("a,2\n").output, "-U,a,1\n+U,a,3\n");
}

TEST_F(live_sql, says_that_a_pipe_will_get_no_answer_before_its_end) {
  const std::string sql = "SELECT count(*) FROM t";
  expect_end(cep({"query", sql, "--from", "t=-"}, "k\na\n"), 0,
             {"gives no row until its input ends"});
  EXPECT_EQ(cep({"query", sql, "--from", "t=t.csv"}).errors.find("warning"), std::string::npos);
  expect_end(cep({"query", sql, "--from", "t=t.csv", "--emit", "change"}), 2, {"changes"});
}

TEST_F(live_sql, draws_the_table_again_in_place_on_a_terminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  const winsize size{.ws_row = 6, .ws_col = 80};
  ioctl(terminal, TIOCSWINSZ, &size);
  setenv("TERM", "xterm", 1);
  process running(
      {.arguments = {"query",
                     "SELECT k, sum(v) AS n FROM t GROUP BY k ORDER BY n DESC EMIT CHANGES",
                     "--from", "t=-"},
       .output_file = ptsname(terminal)});
  std::string shown;
  const auto await = [&](std::string_view text) {
    std::array<char, 256> some{};
    for (pollfd ready{terminal, POLLIN};
         shown.find(text) == std::string::npos && poll(&ready, 1, 60'000) == 1;) {
      const ssize_t count = read(terminal, some.data(), some.size());
      if (count <= 0) break;
      shown.append(some.data(), static_cast<std::size_t>(count));
    }
    expect_pieces(std::exchange(shown, shown.substr(std::min(shown.find(text), shown.size()))),
                  {std::string(text)});
  };
  running.offer("k,v\na,1\n", std::chrono::minutes(1));
  await("k  n\r\n-  -\r\na  1\r\n");
  running.offer("b,2\n", std::chrono::minutes(1));
  await("\x1b[3A\x1b[J");
  running.offer("c,3\na,6\n", std::chrono::minutes(1));
  await("a  7\r\nc  3\r\n... and 1 more\r\n");
  expect_end(running.finish(), 0);
  await("a  7\r\nc  3\r\nb  2\r\n");
  close(terminal);
}

TEST_F(live_sql, a_script_writes_each_of_its_tables) {
  folder.write("job.sql", R"(
CREATE TABLE t (t BIGINT, k STRING, v INT, ts AS TO_TIMESTAMP_LTZ(t, 0), WATERMARK FOR ts AS ts)
WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv');
CREATE TABLE files (k STRING, v INT) PARTITIONED BY (k) WITH ('connector' = 'filesystem',
  'path' = 'out', 'format' = 'json', 'sink.rolling-policy.rollover-interval' = '1 min',
  'sink.partition-commit.delay' = '1 min');
CREATE TABLE shown (n BIGINT) WITH ('connector' = 'print');
CREATE TABLE nowhere WITH ('connector' = 'blackhole');
EXECUTE STATEMENT SET BEGIN
  INSERT INTO files SELECT k, v FROM t;
  INSERT INTO shown SELECT count(*) FROM t WHERE k = 'a';
  INSERT INTO nowhere SELECT * FROM t;
END;)");
  const process_result result = cep({"query", "-f", "job.sql"});
  expect_end(result, 0, {"'sink.partition-commit.delay' has no effect here"});
  EXPECT_EQ(result.output, "op,n\n+I,1\n-U,1\n+U,2\n");
  EXPECT_EQ(read_file(folder.path() / "out/k=a/part-19700101T000100Z-000000.jsonl"),
            "{\"k\":\"a\",\"v\":9}\n");

  folder.write("top.toml", "queries.job.file = 'job.sql'\n");
  std::filesystem::remove_all(folder.path() / "out");
  const process_result tried = cep({"run", "top.toml", "--sinks-to", "tried"});
  expect_end(tried, 0);
  EXPECT_EQ(tried.output, "");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "out"));
  expect_pieces(read_file(folder.path() / "tried/files.jsonl"), {R"({"k":"b","v":5})"});
}

TEST_F(live_sql, a_tables_wrong_option_is_shown_where_it_stands) {
  expect_end(cep({"query",
                  "CREATE TABLE o (v INT) WITH ('connector' = 'filesystem', 'pth' = 'o.csv');\n"
                  "INSERT INTO o SELECT v FROM 't.csv'"}),
             2, {"query:1:58", "did you mean 'path'"});
}

TEST_F(live_sql, takes_flinks_options_for_kafka) {
  const std::string brokers =
      "'connector' = 'kafka', 'properties.bootstrap.servers' = '127.0.0.1:1', 'format' = 'json', ";
  const process_result result = cep(
      {"explain",
       "CREATE TABLE i (k STRING) WITH (" + brokers +
           "'topic' = 'in', 'properties.group.id' = 'g', 'scan.startup.mode' = 'latest-offset', "
           "'properties.fetch.min.bytes' = '10');\nCREATE TABLE o (k STRING) WITH (" +
           brokers + "'topic' = 'out', 'key.fields' = 'k');\nINSERT INTO o SELECT k FROM i"});
  if (result.errors.find("built without") != std::string::npos) GTEST_SKIP() << result.errors;
  expect_end(result, 0);
  expect_pieces(result.output, {"out"});
}

TEST_F(live_sql, a_query_follows_the_changes_of_another) {
  folder.write("top.toml", R"(sources.t = {type = "file", path = "t.csv"}
queries.totals = {sql = "SELECT k, sum(v) AS n FROM t GROUP BY k", emit = "changes"}
queries.lowest = {sql = "SELECT min(n) AS n FROM totals", emit = "changes"}
queries.gone.sql = "SELECT n FROM totals WHERE op = '-U'"
sinks.a = {type = "file", input = "lowest", path = "lowest.csv"}
sinks.b = {type = "file", input = "gone", path = "gone.csv"})");
  expect_end(cep({"run", "top.toml"}), 0);
  EXPECT_EQ(read_file(folder.path() / "lowest.csv"), "op,n\n+I,1\n-U,1\n+U,5\n");
  EXPECT_EQ(read_file(folder.path() / "gone.csv"), "n\n1\n");
}

TEST_F(live_sql, on_a_pipe_proctime_is_the_arrival) {
  const auto seconds_now = [] { return std::to_string(std::time(nullptr)); };
  const std::string is_now = "PROCTIME() BETWEEN to_timestamp(" + seconds_now() +
                             ") AND to_timestamp(" + seconds_now() + " + 600)";
  EXPECT_EQ(
      cep({"query", "SELECT *, " + is_now + " AS now FROM t", "--from", "t=-", "--time", "t:s"},
          "t\n1\n")
          .output,
      "t,now\n1,true\n");

  // The window closes in the silence, although the table's own time stands still.
  process running(
      {{"query",
        "CREATE TABLE t (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('path' = '-', 'header' = "
        "'false');"
        "CREATE VIEW seen AS SELECT *, PROCTIME() AS p FROM t;"
        "SELECT count(*) AS n FROM TUMBLE(seen, p, INTERVAL '0.1' SECOND) GROUP BY window_start"}});
  running.offer("2024-05-01 10:00:00\n", std::chrono::minutes(1));
  EXPECT_EQ(running.read_line(), "n\n");
  EXPECT_EQ(running.read_line(), "1\n");
  expect_end(running.finish(), 0);
}

}  // namespace
}  // namespace cep::test
