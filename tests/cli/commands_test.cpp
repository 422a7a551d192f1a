#include <array>
#include <filesystem>

#include <fcntl.h>
#include <unistd.h>

#include "tests/cli/expectations.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

constexpr const char* trades = "ts,code,price\n1,IBM,10\n3,SAP,20\n2,IBM,30\n61,IBM,40\n";
constexpr const char* per_minute =
    "SELECT sum(price) AS total FROM TUMBLE(t, ts, INTERVAL '1' MINUTE) GROUP BY window_start";

class commands : public testing::Test {
 protected:
  commands() {
    folder_.write("t.csv", trades);
    folder_.write("top.toml", R"(sources.t = {type = "file", path = "t.csv"}
queries.dear.sql = "SELECT code FROM t WHERE price > 15"
sinks.out = {type = "file", input = "dear", path = "out.csv"})");
  }

  process_result cep(const strings& arguments, std::string_view input = {}) const {
    return run_cep({arguments, folder_.path()}, input);
  }

  void expect_output(const strings& arguments, const std::string& output,
                     const strings& messages = {}) const {
    const process_result result = cep(arguments);
    expect_end(result, 0, messages);
    EXPECT_EQ(result.output, output);
  }

  scratch_folder folder_;
};

TEST_F(commands, each_has_help_with_an_example) {
  for (strings words : std::vector<strings>{{},
                                            {"run"},
                                            {"query"},
                                            {"check"},
                                            {"explain"},
                                            {"soccer"},
                                            {"soccer", "simulate"},
                                            {"soccer", "summary"}}) {
    std::string name = "cep";
    for (const std::string& word : words) name += " " + word;
    words.emplace_back("--help");
    const process_result result = cep(words);
    expect_end(result, 0);
    expect_pieces(result.output, {"Usage: " + name, "Example", "  " + name + " "});
  }
  EXPECT_TRUE(cep({"--version"}).output.starts_with("cep 0."));
}

TEST_F(commands, a_wrong_one_ends_with_status_2_and_its_mend) {
  const std::string all = "SELECT * FROM t";
  const std::vector<std::pair<strings, strings>> cases{
      {{}, {"needs a command", "run, check, query"}},
      {{"qeury", all}, {"unknown command 'qeury'", "'query'?"}},
      {{"soccer", "simulte"}, {"'simulate'?"}},
      {{"soccer", "simulate", "--out=x", "--seed=-1"}, {"--seed must be a whole number"}},
      {{"run"}, {"TOPOLOGY is required"}},
      {{"run", "absent.toml"}, {"'absent.toml': No such file"}},
      {{"run", "top.toml", "--thread=2"}, {"no option '--thread'", "'--threads'?"}},
      {{"run", "top.toml", "--batch-rows", "0"}, {"--batch-rows", "from 1 to"}},
      {{"run", "top.toml", "--threads"}, {"--threads needs a value"}},
      {{"run", "top.toml", "--threads=1", "--threads=2"}, {"--threads is given more than once"}},
      {{"query", "q.sql"}, {"write -f q.sql"}},
      {{"query"}, {"-f FILE"}},
      {{"query", "SELECT", "1"}, {"unexpected argument '1'"}},
      {{"query", all}, {"query:1:15", "--from t=PATH"}},
      {{"query", all, "--from", "t.csv"}, {"NAME=PATH"}},
      {{"query", all, "--from", "t=absent.csv"}, {"absent.csv"}},
      {{"query", all, "--from", "t=t.csv", "--from", "T=t.csv"}, {"given twice"}},
      {{"query", all, "--from", "t=t.csv", "--time", "u=ts"}, {"unknown source 'u'"}},
      {{"query", all, "--from", "t=t.csv", "--delay", "1s", "--delay", "2s"}, {"given twice"}},
      {{"query", all, "--from", "t=t.csv", "--format", "cvs"}, {"'csv'?"}},
      {{"query", all, "--from", "t=t.csv", "--set", "sources.t.heder=true"}, {"'header'?"}},
      {{"query", all, "--from", "t=t.csv", "--set", "engine.max_query_bytes=5"},
       {"max_query_bytes"}},
      {{"query", "SELECT * FROM t UNION ALL SELECT * FROM u", "--from", "t=-", "--from", "u=-"},
       {"both read standard input"}},
      {{"explain", "top.toml", "--time", "ts"}, {"go with SQL"}},
  };
  for (const auto& [arguments, pieces] : cases) {
    const process_result result = cep(arguments);
    expect_end(result, 2, pieces);
    EXPECT_EQ(result.output, "");
  }
}

TEST_F(commands, check_and_explain_write_no_file_and_run_does) {
  expect_pieces(cep({"check", "top.toml"}).output, {"top.toml: no errors"});
  expect_pieces(cep({"explain", "top.toml"}).output, {"Plan of dear", "t.parse.0", "auto.0"});
  expect_pieces(
      cep({"explain", per_minute, "--from=t=t.csv", "--time=ts:s", "--format=graphviz"}).output,
      {"digraph", "Plan of query"});
  EXPECT_FALSE(std::filesystem::exists(folder_.file("out.csv")));
  expect_output({"run", "top.toml"}, "", {"t: 4 rows read, 0 late, 0 rejected", "events a second"});
  EXPECT_EQ(read_file(folder_.file("out.csv")), "code\nSAP\nIBM\nIBM\n");
}

TEST_F(commands, check_shows_every_error_with_its_line) {
  folder_.write("bad.toml", "extends = 'top.toml'\nengine.credit = 1\nthreads.a.actors = ['ot']\n");
  const process_result result = cep({"check", "bad.toml"});
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.errors, R"(bad.toml:2:8: error: unknown key 'credit'
  engine.credit = 1
         ^
  did you mean 'credits'?
bad.toml:3:21: error: 'ot' matches no actor
  threads.a.actors = ['ot']
                      ^
  did you mean 't'?
)");
}

TEST_F(commands, query_obeys_time_and_delay) {
  const auto query = [](strings flags) {
    flags.insert(flags.begin(), {"query", per_minute, "--from", "t=t.csv", "--time", "ts:s"});
    return flags;
  };
  expect_output(query({}), "total\n30\n40\n", {"4 rows read, 1 late, 0 rejected"});
  expect_output(query({"--delay", "T=1s", "--delay", "0s"}), "total\n60\n40\n", {"0 late"});
  expect_output(query({"--late", "keep"}), "total\n60\n40\n", {"4 rows read, 0 late"});
  expect_output(query({"--delay=all", "--format=jsonl"}), "{\"total\":60}\n{\"total\":40}\n");
  expect_end(cep(query({"--strict"})), 1, {"t.csv:4", "late"});
}

TEST_F(commands, query_gives_a_query_that_needs_no_time_its_late_rows_too) {
  expect_output({"query", "SELECT ts FROM t", "--from", "t=t.csv", "--time", "ts:s"},
                "ts\n1\n3\n2\n61\n");
}

TEST_F(commands, query_reads_standard_input_and_sql_from_a_file) {
  std::filesystem::create_directory(folder_.path() / "sql");
  folder_.write("sql/q.sql",
                "CREATE TABLE t WITH ('path' = '../t.csv');\r\nSELECT count(*) AS n FROM t");
  expect_output({"query", "-f", "sql/q.sql"}, "n\n4\n");
  EXPECT_EQ(cep({"query", "-f", "sql/q.sql", "--from", "t=-"}, "a\n1\n2\n").output, "n\n2\n");
  expect_output({"query", "--comment\nSELECT max(ts) AS n FROM query", "--from", "query=t.csv"},
                "n\n61\n");
}

TEST_F(commands, query_says_when_an_input_goes_unread) {
  expect_output({"query", "SELECT count(*) AS n FROM t", "--from", "t=t.csv", "--from", "u=t.csv"},
                "n\n4\n", {"warning: the query does not read 'u'"});
}

TEST_F(commands, query_prints_a_table_on_a_terminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "no pseudo-terminal";
  const strings query{"query", "SELECT code, price FROM t", "--from", "t=t.csv"};
  expect_end(run_cep({query, folder_.path(), "", ptsname(terminal)}), 0);
  std::string shown;
  std::array<char, 1> byte{};
  while (read(terminal, byte.data(), 1) == 1) {
    if (byte[0] != '\r') shown += byte[0];
  }
  close(terminal);
  EXPECT_TRUE(shown.starts_with("code  price\n----  -----\nIBM      10\n")) << shown;
}

}  // namespace
}  // namespace cep::test
