// `cep bench` and `cep tune`, as a user runs them.
#include <filesystem>
#include <set>

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/cli/expectations.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

namespace fs = std::filesystem;

/// The value of a key in each line of JSON, as it is written.
strings json_values(const std::string& lines, const std::string& key) {
  strings values;
  const std::string start = "\"" + key + "\":";
  for (auto at = lines.find(start); at != std::string::npos; at = lines.find(start, at)) {
    at += start.size();
    values.push_back(lines.substr(at, lines.find_first_of(",}", at) - at));
  }
  return values;
}

class measuring_commands : public testing::Test {
 protected:
  measuring_commands() {
    std::string rows = "t,k\n";
    for (int i = 0; i < 3'000; ++i) rows += fmt::format("{},{}\n", i, i % 3);
    folder_.write("in.csv", rows);
    folder_.write("base.toml", R"toml(
      sources.rows_in = {type = "file", path = "in.csv", time = "t:ms"}
      queries.counts.sql = """SELECT k, count(*) AS n FROM TUMBLE(rows_in, t, INTERVAL '3' SECOND)
                              GROUP BY window_start, k"""
      sinks.out = {type = "file", input = "counts", path = "out.csv"}
    )toml");
    folder_.write("split.toml", R"(
      extends = "base.toml"
      sources.rows_in.parsers = 3
      queries.counts.instances = 3
      threads.one.actors = ["rows_in", "rows_in.parse.2"]
      threads.two.actors = ["counts", "out"]
    )");
  }

  process_result cep(const strings& arguments) const {
    return run_cep({arguments, folder_.path()});
  }

  process_result bench(strings arguments) const {
    arguments.insert(arguments.begin(), "bench");
    arguments.insert(arguments.end(), {"--runs", "1", "--format", "jsonl", "--rate", "off"});
    return cep(arguments);
  }

  std::set<fs::path> files() const {
    return {fs::recursive_directory_iterator(folder_.path()), fs::recursive_directory_iterator()};
  }

  scratch_folder folder_;
  const std::string expected_ = "k,n\n0,1000\n1,1000\n2,1000\n";
  const std::string hash_ =
      fmt::format("\"{:016x}\"", XXH3_64bits(expected_.data(), expected_.size()));
};

TEST_F(measuring_commands, bench_hashes_what_the_sink_would_write_and_writes_nothing) {
  folder_.write("out.csv", "precious");
  const auto before = files();
  const process_result result = bench({"base.toml", "split.toml", "--set", "checkpoints.dir=saved",
                                       "--set", "checkpoints.every=1s"});
  expect_end(result, 0);
  EXPECT_EQ(json_values(result.output, "topology"), (strings{"\"base.toml\"", "\"split.toml\""}));
  EXPECT_EQ(json_values(result.output, "output_hash"), strings(2, hash_));
  EXPECT_EQ(json_values(result.output, "events"), strings(2, "3000"));
  EXPECT_EQ(read_file(folder_.file("out.csv")), "precious");
  EXPECT_EQ(files(), before);
}

TEST_F(measuring_commands, bench_prints_a_table_with_latency_and_writes_a_page) {
  const process_result result =
      cep({"bench", "split.toml", "--runs", "2", "--rate", "30000", "--html", "page.html", "--set",
           "sources.rows_in.speed=0.001x"});
  expect_end(result, 0);
  expect_pieces(result.output,
                {"split.toml", "p99", "at 30000 rows a second", hash_.substr(1, 16)});
  expect_pieces(read_file(folder_.file("page.html")), {"<svg", "Median latency at 30000"});
}

TEST_F(measuring_commands, bench_fails_on_a_differing_hash_unless_told_that_it_is_meant) {
  folder_.write("other.toml", "extends = 'base.toml'\nsinks.out.format = 'jsonl'");
  const process_result result = bench({"base.toml", "other.toml"});
  expect_end(result, 1, {"other.toml", "differs", "--mixed"});
  EXPECT_EQ(json_values(result.output, "hash_agrees"), (strings{"true", "false"}));
  expect_end(bench({"base.toml", "other.toml", "--mixed"}), 0);
}

TEST_F(measuring_commands, feeds_are_refused_or_replaced_by_a_recording) {
  // Neither the variable nor the certificates exist, so planning this sink would fail.
  folder_.write("live.toml", R"(
    sources.rows_in = {type = "tcp", listen = "127.0.0.1:1", time = "t:ms"}
    queries.counts.sql = "SELECT k, count(*) AS n FROM rows_in GROUP BY k"
    [sinks.out]
    type = "http"
    input = "counts"
    format = "csv"
    url_env = "CEP_TEST_NO_SUCH_URL"
    ca_file = "none.pem"
  )");
  expect_end(bench({"live.toml"}), 2, {"tcp feed", "--from rows_in=FILE"});
  expect_end(bench({"base.toml", "--set", "sources.rows_in.path=-"}), 2, {"standard input"});
  const process_result result = bench({"live.toml", "--from", "rows_in=in.csv"});
  expect_end(result, 0);
  EXPECT_EQ(json_values(result.output, "output_hash"), strings{hash_});
}

TEST_F(measuring_commands, refuse_wrong_flags_and_keys_before_they_measure) {
  expect_end(bench({"base.toml", "--set", "sinks.out.formt=csv"}), 2, {"did you mean 'format'"});
  expect_end(bench({"base.toml", "--from", "nothing=in.csv"}), 2, {"'nothing'"});
  expect_end(cep({"bench", "base.toml", "--runs", "0"}), 2, {"--runs"});
  expect_end(cep({"tune", "base.toml", "--out", "t.toml", "--goal", "latncy"}), 2, {"'latency'"});
  expect_end(cep({"tune", "base.toml", "--out", "t.toml", "--rate", "5"}), 2, {"--goal latency"});
  expect_end(cep({"tune", "base.toml", "--out", "missing/t.toml"}), 2, {"cannot write"});
}

TEST_F(measuring_commands, never_overwrite_what_the_topology_uses) {
  fs::create_symlink("in.csv", folder_.file("link"));
  for (const char* path : {"split.toml", "./base.toml", "link", "out.csv"}) {
    expect_end(cep({"tune", "split.toml", "--out", path}), 2, {"would overwrite"});
    expect_end(bench({"split.toml", "--html", path}), 2, {"would overwrite"});
  }
}

TEST_F(measuring_commands, tune_writes_a_file_that_runs_from_any_folder_with_what_was_set) {
  fs::create_directory(folder_.file("plans"));
  fs::rename(folder_.file("in.csv"), folder_.file("it's \"here\".csv"));
  const process_result result = cep({"tune", "split.toml", "--out", "plans/t.toml", "--set",
                                     "sources.rows_in.path=it's \"here\".csv", "--budget", "1m"});
  expect_end(result, 0, {"wrote plans/t.toml"});
  expect_pieces(result.output, {"as given", "Prediction error", hash_.substr(1, 16)});
  EXPECT_FALSE(fs::exists(folder_.file("out.csv")));
  expect_end(run_cep({{"run", folder_.file("plans/t.toml")}, "/"}), 0);
  EXPECT_EQ(read_file(folder_.file("out.csv")), expected_);
}

TEST_F(measuring_commands, tune_marks_a_plan_for_other_machines_as_predicted) {
  const process_result result = cep(
      {"tune", "split.toml", "--out", "t.toml", "--cores", "4", "--hosts", "2", "--budget", "10s"});
  expect_end(result, 0);
  expect_pieces(result.output, {"PREDICTED, not measured", "2 hosts of 4 cores"});
  expect_pieces(read_file(folder_.file("t.toml")), {"# PREDICTED", "extends = \"split.toml\""});
  expect_end(cep({"check", "t.toml"}), 0);
}

TEST_F(measuring_commands, take_topologies_with_nodes) {
  const std::string start = "extends = 'base.toml'\nnodes.far.address = '127.0.0.1:1'\n";
  folder_.write("query.toml", start + "threads.t = {node = 'far', actors = ['counts']}");
  folder_.write("ends.toml", start + "threads.t = {node = 'far', actors = ['rows_in', 'out']}");
  folder_.write("sink.toml", start + "threads.t = {node = 'far', actors = ['out']}");
  const process_result compared = bench({"query.toml", "ends.toml", "--local-nodes"});
  expect_end(compared, 0);
  EXPECT_EQ(json_values(compared.output, "output_hash"), strings(2, hash_));
  EXPECT_EQ(json_values(compared.output, "nodes"), strings(2, "1"));
  EXPECT_EQ(json_values(compared.output, "events"), strings(2, "3000"));

  expect_end(cep({"tune", "sink.toml", "--local-nodes", "--out", "t.toml", "--budget", "3s"}), 0);
  EXPECT_FALSE(fs::exists(folder_.file("out.csv")));
  EXPECT_EQ(json_values(bench({"t.toml", "--local-nodes"}).output, "nodes"), strings{"1"});
  expect_end(cep({"run", "t.toml", "--local-nodes"}), 0);
  EXPECT_EQ(read_file(folder_.file("out.csv")), expected_);
}

TEST_F(measuring_commands, the_shipped_evaluation_runs) {
  expect_end(cep({"soccer", "simulate", "--minutes", "0.05", "--out", "match.csv"}), 0);
  strings arguments;
  for (const auto& entry : fs::directory_iterator(source_path("config/soccer/evaluation"))) {
    if (entry.is_regular_file()) arguments.push_back(entry.path());
  }
  arguments.insert(arguments.end(), {"--mixed", "--from", "reader=match.csv"});
  const process_result result = bench(arguments);
  expect_end(result, 0);
  EXPECT_EQ(result.errors, "");
  EXPECT_EQ(json_values(result.output, "threads"), strings(7, "1"));
}

}  // namespace
}  // namespace cep::test
