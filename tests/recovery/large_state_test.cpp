// State that is large enough for logs, through kills, reloads, nodes and damage.
#include <algorithm>
#include <csignal>
#include <fstream>

#include <fmt/core.h>

#include "tests/cli/expectations.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

/// Row n has the time n ms, the key 7n mod `keys` and the value n.
class large_state : public testing::Test {
 protected:
  static constexpr std::int64_t keys = 64'000;

  static std::string rows_from(std::int64_t first, std::int64_t end) {
    std::string text;
    for (std::int64_t n = first; n < end; ++n) text += fmt::format("{},{}\n", n, n * 7 % keys);
    return text;
  }

  /// Of the first so many rows, which are at least `keys`.
  static std::string totals_of(std::int64_t rows) {
    std::vector<std::pair<std::int64_t, std::int64_t>> totals(keys);
    for (std::int64_t n = 0; n < rows; ++n) {
      auto& [count, sum] = totals[static_cast<std::size_t>(n * 7 % keys)];
      ++count;
      sum += n;
    }
    std::string text = "k,c,s\n";
    for (std::size_t key = 0; key < totals.size(); ++key) {
      text += fmt::format("{},{},{}\n", key, totals[key].first, totals[key].second);
    }
    return text;
  }

  void write_job(const std::string& path, const std::string& more = "") const {
    folder.write("job.toml", more + fmt::format(R"(
      checkpoints = {{ dir = "state", every = "5ms" }}
      queries.totals.sql = "SELECT k, count(*) AS c, sum(n) AS s FROM t GROUP BY k"
      sinks.totals_out = {{ type = "file", input = "totals", path = "totals.csv" }}
      [sources.t]
      type = "file"
      path = "{}"
      format = "csv"
      header = false
      columns = ["n BIGINT", "k BIGINT"]
      time = "n:ms")",
                                                path));
  }

  process_setup command(const strings& assignments = {}) const {
    process_setup setup{{"run", "job.toml"}, folder.path()};
    for (const std::string& each : assignments) setup.arguments.push_back("--set=" + each);
    return setup;
  }

  /// Returns once a checkpoint holds them.
  void send(process& program, std::int64_t first, std::int64_t end) const {
    program.offer(rows_from(first, end), std::chrono::minutes(1));
    await_checkpoint(state, static_cast<std::uint64_t>(end));
  }

  /// Oldest first.
  std::vector<std::filesystem::path> logs() const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::directory_iterator(state)) {
      if (entry.path().filename().string().starts_with("state-")) found.push_back(entry.path());
    }
    std::ranges::sort(found);
    return found;
  }

  void expect_totals_of(std::int64_t rows) const {
    EXPECT_TRUE(read_file(folder.file("totals.csv")) == totals_of(rows));
  }

  scratch_folder folder;
  std::filesystem::path state = folder.path() / "state";
};

TEST_F(large_state, gives_the_same_bytes_through_kills_and_other_instances) {
  folder.write("in.csv", rows_from(0, 2 * keys));
  write_job("in.csv", R"(
    queries.hop.sql = """SELECT k, sum(n) FROM HOP(t, n, INTERVAL '25' SECOND, INTERVAL '50' SECOND)
                         WHERE k < 9000 GROUP BY k, window_end"""
    queries.running.sql = """SELECT k, sum(n) OVER (PARTITION BY k ORDER BY n) FROM t
                             WHERE k < 9000"""
    queries.changes.sql = """SELECT k, 2 * sum(n) AS s FROM t WHERE k < 9000 GROUP BY k
                             HAVING k % 5 > 0 EMIT CHANGES"""
    sinks.rest = { type = "file", input = ["hop", "running", "changes"], path = "rest.jsonl" })");
  expect_end(run_cep(command({"checkpoints.dir=undisturbed"})), 0);
  const std::string expected = read_file(folder.file("rest.jsonl"));
  std::uint64_t rows = 0;
  for (const int instances : {1, 5, 2, 2}) {
    process program(command({"sources.t.speed=100x", "engine.batch_rows=256", "engine.threads=2",
                             fmt::format("queries.totals.instances={}", instances)}));
    await_checkpoint(state, rows += 17'000);
    program.send_signal(SIGKILL);
    program.wait();
  }
  expect_end(run_cep(command({"sources.t.speed=1e9x"})), 0, {"resumed at row"});
  expect_totals_of(2 * keys);
  EXPECT_TRUE(read_file(folder.file("rest.jsonl")) == expected);
}

TEST_F(large_state, of_sixteen_instances_is_loaded_by_three) {
  write_job("-");
  {
    process program(command({"queries.totals.instances=16"}));
    send(program, 0, keys);
    send(program, keys, keys + 500);
    EXPECT_GE(logs().size(), 16U);
  }
  expect_end(run_cep(command({"queries.totals.instances=3"}), rows_from(keys + 500, 2 * keys)), 0);
  expect_totals_of(2 * keys);
}

TEST_F(large_state, writes_only_what_has_changed_even_across_a_reload) {
  write_job("-");
  {
    process program(command({"engine.threads=1"}));
    send(program, 0, keys);
    program.send_signal(SIGTERM);
    expect_end(program.wait(), 0);
  }
  // A run that resumes begins a new log, which then holds each key once.
  process program(command({"engine.threads=1"}));
  std::int64_t rows = keys;
  const auto change_some = [&] {
    send(program, rows, rows + keys / 100);
    rows += keys / 100;
  };
  for (int i = 0; i < 4; ++i) change_some();
  await_that([&] { return logs().size() == 1; });
  const std::filesystem::path log = logs().at(0);
  const std::uintmax_t before = std::filesystem::file_size(log);
  write_job("-", R"(
    queries.other.sql = "SELECT k FROM t WHERE k < 0"
    sinks.other_out = { type = "file", input = "other", path = "other.csv" })");
  program.send_signal(SIGHUP);
  program.read_errors_through("reloaded");
  change_some();
  EXPECT_EQ(logs(), std::vector{log});
  EXPECT_GT(std::filesystem::file_size(log), before);
  EXPECT_LT(std::filesystem::file_size(log), before + before / 10);
  program.send_signal(SIGKILL);
  program.wait();
  expect_end(run_cep(command()), 0);
  expect_totals_of(rows);
}

TEST_F(large_state, of_an_updating_result_is_taken_back_by_an_edited_query) {
  const auto write_changes_of = [&](const std::string& condition) {
    write_job("-", fmt::format(R"(
      queries.changes.sql = "SELECT k, count(*) AS c FROM t GROUP BY k HAVING {} EMIT CHANGES"
      sinks.changes_out = {{ type = "file", input = "changes", path = "changes.csv" }})",
                               condition));
  };
  write_changes_of("k >= 0");
  {
    process program(command());
    send(program, 0, keys);
    // These are the second rows of the keys 0 and 7.
    send(program, keys, keys + 2);
  }
  const std::string before = read_file(folder.file("changes.csv"));
  write_changes_of("k > 7 OR k % 7 > 1");
  expect_end(run_cep(command()), 0);
  EXPECT_EQ(read_file(folder.file("changes.csv")).substr(before.size()),
            "-D,0,2\n-D,1,1\n-D,7,2\n");
}

TEST_F(large_state, names_a_damaged_log_and_goes_back_if_it_can) {
  folder.write("in.csv", rows_from(0, 2 * keys));
  write_job("in.csv");
  // Each run writes a checkpoint, so those from before there were many keys are gone.
  for (int run = 0; run < 4; ++run) {
    process program(command({"sources.t.speed=3x", "engine.threads=1"}));
    if (run > 0) program.read_errors_through("resumed");
    await_that([&] { return !checkpoint_files(state).empty() && !logs().empty(); });
    program.send_signal(SIGTERM);
    expect_end(program.wait(), 0);
  }
  ASSERT_FALSE(logs().empty());
  std::filesystem::copy(state, folder.file("kept"));
  for (const std::filesystem::path& each : logs()) {
    std::fstream(each, std::ios::in | std::ios::out).seekp(100).write("corrupt", 7);
  }
  const std::string newest = "state/" + logs().back().filename().string();
  expect_end(run_cep(command({"sources.t.speed=1e9x"})), 2,
             {newest + "' is corrupt in the block at byte 0", "every checkpoint in 'state'"});

  std::filesystem::remove_all(state);
  std::filesystem::rename(folder.file("kept"), state);
  {
    // This run begins a log of its own, which the checkpoints before it do not need.
    process program(command({"sources.t.speed=3x", "engine.threads=1", "checkpoints.every=1h"}));
    program.read_errors_through("resumed");
    program.send_signal(SIGTERM);
    expect_end(program.wait(), 0);
  }
  const std::filesystem::path last = logs().back();
  std::filesystem::resize_file(last, std::filesystem::file_size(last) - 1);
  expect_end(run_cep(command({"sources.t.speed=1e9x"})), 0,
             {last.filename().string() + "' is cut short", "resumed at row"});
  expect_totals_of(2 * keys);
}

TEST_F(large_state, on_a_node_survives_the_loss_of_the_node) {
  node_set nodes({"far"});
  write_job("-", nodes.tables() + R"(
    queries.totals.instances = 2
    threads.there = { node = "far", actors = ["totals"] })");
  process program(command());
  send(program, 0, keys);
  send(program, keys, keys + 500);
  EXPECT_GE(logs().size(), 2U);
  nodes.restart("far");
  program.read_errors_through("resumed at row");
  program.send_signal(SIGKILL);
  program.wait();
  expect_end(run_cep(command(), rows_from(keys + 500, 2 * keys)), 0);
  expect_totals_of(2 * keys);
}

TEST_F(large_state, answers_cep_status_while_it_is_restored) {
  folder.write("job.toml", R"(
    checkpoints = { dir = "state", every = "5ms" }
    sources.t = { type = "file", path = "-" }
    queries.q.sql = "SELECT sum(n) AS total FROM t"
    sinks.out = { type = "file", input = "q", path = "total.csv" })");
  {
    process first(command());
    first.offer("n\n1\n2\n", std::chrono::minutes(1));
    await_checkpoint(state, 2);
    first.send_signal(SIGTERM);
    expect_end(first.wait(), 0);
  }
  // With no declared columns, the restore lasts until the pipe has brought a row.
  process second(command());
  const auto status_says = [&](const std::string& words) {
    return run_cep({{"status", "job.toml"}, folder.path()}).output.find(words) != std::string::npos;
  };
  await_that([&] { return status_says("restoring a checkpoint"); });
  second.offer("n\n4\n", std::chrono::minutes(1));
  await_that([&] { return status_says("ACTOR"); });
  expect_end(second.finish(), 0);
  EXPECT_EQ(read_file(folder.file("total.csv")), "total\n7\n");
}

}  // namespace
}  // namespace cep::test
