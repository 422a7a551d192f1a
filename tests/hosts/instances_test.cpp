// A source whose files are shared among instances gives the bytes and the counts of one reader.
#include <csignal>
#include <filesystem>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/hosts/tallies.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string readers_on_nodes =
    thread_on("second", "'rows.1'") + thread_on("third", "'rows.2'");
const std::string local_nodes = "nodes = { second.address = '1', third.address = '2' }\n";

/// Four files that overlap in time, with equal times, rows out of order, and lines that are bad.
void write_untidy_files(const scratch_folder& folder, unsigned seed) {
  std::mt19937 dice(seed);
  for (int file = 0; file < 4; ++file) {
    std::string text = "t,k,v,x\n";
    auto time = static_cast<std::int64_t>(dice() % 4'000) * file;
    for (auto left = 8'000 + dice() % 12'000; left > 0; --left) {
      time += static_cast<std::int64_t>(dice() % 3);
      const auto roll = dice() % 1'000;
      const auto behind = static_cast<std::int64_t>(roll < 20 ? dice() % 9'000 : 0);
      const auto key = dice() % 5;
      const auto value = dice() % 1'000;
      text += roll == 20   ? "oops\n"
              : roll == 21 ? "\n"
              : roll == 22 ? ",a,1,1\n"
              : roll == 23
                  ? fmt::format("{},\"two\nlines\",,0.5\n", time)
                  : fmt::format("{},k{},{},{}e-{}\n", time - behind, key, value, value, key);
    }
    folder.write(fmt::format("in{}.csv", file), text);
  }
}

/// All that a run writes of the streams, and then its counts.
std::string outcome_of(const scratch_folder& folder, const std::string& source,
                       const std::vector<std::string>& queries, const std::string& placement) {
  std::string topology = "sources.rows = { type = 'file', path = 'in*.csv', " + source + " }\n";
  for (std::size_t i = 0; i < queries.size(); ++i) {
    topology += fmt::format(
        "queries.q{0}.sql = '''{1}'''\nsinks.s{0} = {{ type = 'file', input = 'q{0}', path = "
        "'out{0}.csv' }}\n",
        i, queries[i]);
  }
  folder.write("t.toml", topology + placement);
  const process_result result = run_cep({{"run", "t.toml", "--local-nodes"}, folder.path()});
  EXPECT_EQ(result.status, 0) << result.errors;
  std::string all;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const std::string rows = read_file(folder.file(fmt::format("out{}.csv", i)));
    EXPECT_GT(std::ranges::count(rows, '\n'), 1) << queries[i];
    all += rows;
  }
  const std::size_t counts = result.errors.find("\nrows: ");
  return all + result.errors.substr(counts, result.errors.find("events in", counts) - counts);
}

void expect_as_one_reader(const scratch_folder& folder, const std::string& source,
                          const std::vector<std::string>& queries) {
  const std::string expected = outcome_of(folder, source, queries, "");
  EXPECT_TRUE(expected == outcome_of(folder, source + ", instances = 3", queries,
                                     local_nodes + readers_on_nodes));
  EXPECT_TRUE(expected ==
              outcome_of(folder, source + ", instances = 5", queries, "engine.batch_rows = 300\n"));
}

const std::string exact_window = R"(
SELECT window_end, k, count(*), sum(v), avg(v), min(k), max(100 / (v - 7)), count(DISTINCT v),
       sum(CAST(x AS DECIMAL(18, 4))) FILTER (WHERE v > 500)
FROM HOP(rows, t, INTERVAL '2' SECOND, INTERVAL '5' SECOND) WHERE v <> 3 GROUP BY window_end, k)";

TEST(source_instances, give_the_rows_in_the_order_of_one_reader) {
  const scratch_folder folder;
  write_untidy_files(folder, 1);
  expect_as_one_reader(
      folder, "time = 't:ms', delay = '1s', metadata = ['file', 'line']",
      {"SELECT * FROM rows", "SELECT * FROM rows.late", "SELECT * FROM rows.rejected", exact_window,
       R"(SELECT k, sum(x), first(line) FROM TUMBLE(rows, t, INTERVAL '1' SECOND)
          GROUP BY window_start, k)"});
  expect_as_one_reader(folder, "time = 'none'", {"SELECT * FROM rows WHERE v < 100"});
}

TEST(source_instances, aggregate_their_own_rows_where_that_is_exact) {
  const scratch_folder folder;
  write_untidy_files(folder, 2);
  const std::string by_file =
      "SELECT window_end, file, count(*), max(line) FROM CUMULATE(rows, t, INTERVAL '1' SECOND, "
      "INTERVAL '4' SECOND) GROUP BY window_start, window_end, file";
  expect_as_one_reader(folder, "time = 't:ms', metadata = ['file', 'line']",
                       {exact_window, by_file, "SELECT * FROM rows.late"});
  expect_as_one_reader(folder, "time = 't + 1:ms', delay = '2s'", {R"(
SELECT window_start, count(*) FROM TUMBLE(rows, event_time, INTERVAL '3' SECOND, INTERVAL '1' SECOND)
GROUP BY window_start)"});

  const auto plan_of = [&](const std::string& aggregate) {
    folder.write("t.toml",
                 "sources.rows = { type = 'file', path = 'in*.csv', time = 't:ms', "
                 "instances = 2 }\nqueries.q.sql = \"SELECT " +
                     aggregate +
                     " FROM TUMBLE(rows, t, INTERVAL '1' SECOND) GROUP BY window_start\"\n"
                     "sinks.out = { type = 'file', input = 'q', path = '-' }\n");
    return run_cep({{"explain", "t.toml"}, folder.path()}).output;
  };
  EXPECT_THAT(plan_of("avg(v)"), HasSubstr("partial avg"));
  for (const char* inexact : {"sum(x)", "min(x)", "first(v)", "count(*), stddev(v)"})
    EXPECT_THAT(plan_of(inexact),
                testing::AllOf(HasSubstr("rows.merge"), Not(HasSubstr("partial"))));
}

TEST(source_instances, run_the_example_of_three_machines) {
  const auto folder = source_path("examples/three_machines");
  for (const char* topology : {"traffic.toml", "three-machines.toml"}) {
    const process_result result = run_cep({{"run", topology, "--local-nodes"}, folder});
    EXPECT_EQ(result.output, read_file(folder / "traffic.expected")) << result.errors;
  }
}

/// Three files of tallies, which are held back by a clock that goes to the same sink.
class paced_instances : public testing::Test {
 protected:
  static constexpr std::size_t seconds = 1'200;

  paced_instances() {
    std::vector<std::string> files(3, "t,k,v\n");
    for (std::size_t i = 0; i < 1'000 * seconds; ++i)
      files[i % 3] += fmt::format("{0},{1},{0}\n", i, i % 4);
    for (std::size_t i = 0; i < 3; ++i) folder.write(fmt::format("in{}.csv", i), files[i]);
  }

  /// The results of `sums` go to out.csv, and those of `more` to more.csv.
  void describe(const std::string& more, const std::string& placement, int instances = 3) const {
    folder.write("t.toml", nodes.tables() + placement +
                               fmt::format(R"toml(
checkpoints = {{ dir = "saved", every = "30ms" }}
engine = {{ batch_rows = 512, credits = 1 }}
sources.rows = {{ type = "file", path = "in*.csv", time = "t:ms", instances = {} }}
sources.clock = {{ type = "file", path = "-", format = "csv", columns = ["t BIGINT"], time = "t:s" }}
queries.sums.sql = """SELECT min(t) AS first, k, count(*) AS n, sum(v) AS total
FROM TUMBLE(rows, t, INTERVAL '1' SECOND) GROUP BY window_start, k"""
queries.none.sql = "SELECT t AS first, t AS k, t AS n, t AS total FROM clock WHERE t < 0"
queries.more.sql = """{}"""
sinks.out = {{ type = "file", input = ["sums", "none"], path = "out.csv" }}
sinks.rest = {{ type = "file", input = "more", path = "more.jsonl" }}
)toml",
                                           instances, more));
  }

  static std::string by_minutes(const std::string& aggregates) {
    return "SELECT " + aggregates +
           " FROM TUMBLE(rows, t, INTERVAL '1' MINUTE) GROUP BY window_start";
  }

  process start() const { return process({{"run", "t.toml"}, folder.path()}); }

  void let_go_until(process& cep, std::size_t second) const {
    cep.offer(fmt::format("{}\n", second), std::chrono::minutes(1));
    await_checkpoint(folder.file("saved"), 1'000 * second);
  }

  std::string reload() const {
    const process_result result = run_cep({{"reload", "t.toml"}, folder.path()});
    return result.output + result.errors;
  }

  void expect_whole_results(process& cep) const {
    const process_result result = cep.finish();
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.errors, HasSubstr("rows: 1200000 rows read, 0 late, 0 rejected"));
    EXPECT_TRUE(read_file(folder.file("out.csv")) == tally_results(seconds));
  }

  scratch_folder folder;
  node_set nodes{{"second", "third"}};
};

TEST_F(paced_instances, resume_on_other_hosts_after_a_kill_and_outlast_a_node) {
  const std::string more = by_minutes("count(*) AS n");
  describe(more, readers_on_nodes);
  {
    process killed = start();
    let_go_until(killed, 100);
  }
  describe(more, "", 2);
  EXPECT_THAT(start().finish("0\n").errors, HasSubstr("had another 'instances' at the checkpoint"));
  describe(more, thread_on("second", "'rows.0', 'rows.2'") + thread_on("third", "'sums'"));
  process cep = start();
  cep.read_errors_through("resumed at row ");
  let_go_until(cep, 400);
  nodes.restart("second");
  cep.read_errors_through("lost the node 'second'");
  expect_whole_results(cep);
}

TEST_F(paced_instances, keep_their_windows_through_reloads) {
  describe(by_minutes("count(*) AS n"), readers_on_nodes);
  process cep = start();
  let_go_until(cep, 50);
  describe(by_minutes("count(*) AS n, count(v) AS again"),
           thread_on("second", "'rows.1', 'sums'") + thread_on("third", "'rows.2'"));
  EXPECT_THAT(reload(), testing::AllOf(HasSubstr("switched"), Not(HasSubstr("reset")),
                                       Not(HasSubstr("rows.merge' are NULL"))));
  // This one needs every row, so none is diverted any more.
  describe(by_minutes("count(*) AS n, count(v) AS again"),
           readers_on_nodes + "queries.raw.sql = 'SELECT v FROM rows WHERE v % 1000 = 0'\n" +
               "sinks.raws = { type = 'file', input = 'raw', path = 'raw.csv' }\n");
  EXPECT_THAT(reload(),
              testing::AllOf(HasSubstr("'raws' is new to 'rows'"), Not(HasSubstr("reset"))));
  expect_whole_results(cep);
  EXPECT_THAT(
      read_file(folder.file("raw.csv")),
      testing::AllOf(HasSubstr("\n1197000\n"), HasSubstr("\n1198000\n"), HasSubstr("\n1199000\n")));
  // The added count is whole or NULL, and never that of some instances alone.
  EXPECT_THAT(read_file(folder.file("more.jsonl")),
              testing::MatchesRegex(R"((\{"n":60000\}.)*(\{"n":60000,"again":null\}.)+)"
                                    R"((\{"n":60000,"again":60000\}.)+)"));
}

}  // namespace
}  // namespace cep::test
