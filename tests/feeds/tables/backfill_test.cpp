// Feeds that begin with a history of files.
#include <csignal>
#include <filesystem>

#include <fmt/core.h>

#include "actors/connectors/http/http_client.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

class backfill : public testing::Test {
 protected:
  /// Each second before `end` has a row, in one of two files by turns.
  void write_history(int end, const std::string& name = "a") const {
    std::filesystem::create_directory(folder.file("old"));
    for (const int first : {0, 1}) {
      std::string rows = "name,id\n";
      for (int id = first; id < end; id += 2) rows += fmt::format("{},{}\n", name, id);
      folder.write(fmt::format("old/{}.csv", first), rows);
    }
  }

  process_setup command(const std::string& select, const std::string& more) const {
    folder.write("feed.toml",
                 "[sources.e]\ntype = 'http'\nhistory = 'old'\ntime = 'id:s'\nlisten = " + port +
                     "\n" + more + "\n[queries.q]\nsql = \"SELECT " + select + "\"\n");
    return {{"run", "feed.toml"}, folder.path()};
  }

  unsigned post(const std::string& rows) const {
    peer_socket::connected_to(port);
    return http_client().send({"POST", "http://127.0.0.1:" + port, {}, rows}).status;
  }

  scratch_folder folder;
  std::string port = free_port();
};

TEST_F(backfill, gives_results_before_the_feed_speaks_and_shares_a_window_with_it) {
  write_history(25);
  process program(
      command("min(id) AS least, count(*) AS n FROM TUMBLE(e, rowtime, INTERVAL '10' SECOND) GROUP "
              "BY window_start",
              "format = 'jsonl'\n" + printed("q")));
  EXPECT_EQ(program.read_line(), "{\"least\":0,\"n\":10}\n");
  EXPECT_EQ(program.read_line(), "{\"least\":10,\"n\":10}\n");
  EXPECT_EQ(post(json_row(3, "late") + json_row(25, "a") + json_row(30, "a")), 202U);
  EXPECT_EQ(program.read_line(), "{\"least\":20,\"n\":6}\n");
  program.send_signal(SIGINT);
  const process_result end = program.wait();
  EXPECT_TRUE(has(end.errors, port + ":1: late"));
  EXPECT_TRUE(has(end.errors, "28 rows read, 1 late"));
}

TEST_F(backfill, keeps_what_arrives_meanwhile_through_stops_reloads_and_kills) {
  constexpr int history = 100'000;
  const std::string name(200, 'a');
  write_history(history, name);
  const std::string select = "id, name FROM e WHERE rowtime IS NOT NULL";
  const std::string saved =
      "[engine]\ncredits = 1\nbatch_rows = 256\n[checkpoints]\ndir = 'state'\nevery = "
      "'10ms'\n[sinks.out]\ntype = 'file'\ninput = 'q'\npath "
      "= 'out.jsonl'\n";
  // A sink whose peer is down holds the run within its history.
  const std::string stalled =
      "[sinks.down]\ntype = 'tcp'\ninput = 'q'\nmax_backlog_bytes = 100000\nconnect = " +
      free_port() + "\n";
  int next = history;
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    process program(command(select, saved + stalled));
    EXPECT_EQ(post(json_row(next++, name)), 202U);
    program.read_errors_through("cannot reach");
    program.send_signal(SIGHUP);
    program.read_errors_through("reloaded");
    program.send_signal(signal);
    program.wait();
  }
  std::string expected;
  for (int id = 0; id < next; ++id) expected += json_row(id, name);
  const auto output = [&] { return read_file(folder.file("out.jsonl")); };
  EXPECT_LT(output().size(), expected.size() - 1000);
  {
    const process program(command(select, saved));
    await_checkpoint(folder.file("state"), static_cast<std::uint64_t>(next));
  }
  std::filesystem::remove_all(folder.file("old"));
  const process program(command(select, saved));
  EXPECT_EQ(post(json_row(next, "a")), 202U);
  expected += json_row(next, "a");
  await_that([&] { return output().size() >= expected.size(); });
  EXPECT_TRUE(output() == expected);
}

TEST_F(backfill, refuses_what_its_files_cannot_give) {
  EXPECT_TRUE(has(run_cep(command("* FROM e", printed("q"))).errors, "cannot read 'old'"));
  write_history(100'000);
  EXPECT_TRUE(has(run_cep(command("* FROM e", "arrival_time = 'seen'\n" + printed("q"))).errors,
                  "have no 'arrival_time'"));
  ASSERT_TRUE(
      run_in_shell("cd " + folder.file("old") + " && gzip 1.csv && truncate -s -99 1.csv.gz"));
  const process_result end = run_cep(command("count(*) FROM e", printed("q")));
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "cannot read all of 'old/1.csv.gz'"));
}

}  // namespace
}  // namespace cep::test
