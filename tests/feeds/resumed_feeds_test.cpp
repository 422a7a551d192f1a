// Feeds in a run that takes checkpoints. Kafka is in brokers_test.cpp.
#include <csignal>
#include <fstream>

#include <absl/strings/substitute.h>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

TEST(resumed_feed, goes_on_in_a_followed_file_with_its_inferred_columns) {
  const scratch_folder folder;
  const std::string log = folder.write("log.csv", "id,name\n1,a\n2,b\n3,");
  const process_setup command =
      checkpointed(folder, "[sources.in]\ntype = 'follow'\npath = 'log.csv'\n");
  const auto run_until = [&](std::uint64_t rows) {
    process program(command);
    await_checkpoint(folder.file("state"), rows);
    program.send_signal(SIGKILL);
    return program.wait().errors;
  };
  run_until(2);
  std::ofstream(log, std::ios::app) << "c\n4,5\n";
  EXPECT_TRUE(has(run_until(4), "resumed at row 2 of in"));
  folder.write("log.csv", "name,id\nd,6\n");
  EXPECT_TRUE(has(run_until(5), "has been rotated or truncated since the checkpoint"));
  EXPECT_EQ(
      read_file(folder.file("out.jsonl")),
      json_row(1, "a") + json_row(2, "b") + json_row(3, "c") + json_row(4, "5") + json_row(6, "d"));
}

TEST(resumed_feed, accounts_for_all_that_a_socket_had_brought_at_a_stop) {
  const scratch_folder folder;
  const std::string port = free_port();
  const process_setup command =
      checkpointed(folder, declared_source("type = 'tcp'\nlisten = " + port));
  process first(command);
  const peer_socket client = peer_socket::connected_to(port);
  client.send("1,a\n2,cut");
  await_checkpoint(folder.file("state"), 1);
  first.send_signal(SIGTERM);
  EXPECT_EQ(first.wait().status, 0);

  process second(command);
  peer_socket::connected_to(port).send("3,c\n");
  await_checkpoint(folder.file("state"), 3);
  second.send_signal(SIGTERM);
  EXPECT_TRUE(has(second.wait().errors, "3 rows read, 0 late, 1 rejected"));
  EXPECT_EQ(read_file(folder.file("out.jsonl")), json_row(1, "a") + json_row(3, "c"));
}

TEST(reloaded_feed, counts_the_waiting_rows_that_it_drops_and_fails_for_them_if_it_is_strict) {
  for (const bool is_strict : {false, true}) {
    const scratch_folder folder;
    folder.write("a.csv", "1,x\n2,x\n3,x\n");
    folder.write("b.csv", "");
    // The rows of `a` wait at the join for `b`. The window after it is kept, so they cannot be let
    // through; and the new join is not given the same rows, so they cannot go to that.
    const auto write_topology = [&](const std::string& number) {
      folder.write("feed.toml", absl::Substitute(R"(
sources.a = { type = 'follow', path = 'a.csv', columns = ['t BIGINT', 'k VARCHAR'], time = 't:s' }
sources.b = { type = 'follow', path = 'b.csv', columns = ['t BIGINT', 'k VARCHAR'], time = 't:s' }
sinks.out = { type = 'file', input = 'q', path = 'out.csv' }
sinks.seen = { type = 'file', input = 'a', path = '-' }
queries.q.sql = """SELECT window_start, count(*) AS n FROM TUMBLE((SELECT a.t FROM a JOIN b
  ON a.k = b.k AND b.t BETWEEN a.t AND a.t + $0 WHERE a.t < 10 * $0),
  rowtime, INTERVAL '1' MINUTE) GROUP BY window_start""")",
                                                 number));
    };
    write_topology("1");
    process_setup command{{"run", "feed.toml"}, folder.path()};
    if (is_strict) command.arguments.emplace_back("--strict");
    process program(command);
    for (int row = 0; row < 3; ++row) program.read_line();
    write_topology("2");
    program.send_signal(SIGHUP);
    program.read_errors_through(is_strict ? "it would drop 3 rows that waited in"
                                          : "3 rows that were waiting");
    if (!is_strict) program.send_signal(SIGTERM);
    const process_result end = program.wait();
    EXPECT_EQ(end.status, is_strict ? 1 : 0);
    EXPECT_TRUE(has(end.errors, "3 dropped"));
  }
}

TEST(resumed_set_of_files, goes_on_from_before_the_damage_once_a_file_is_repaired) {
  constexpr int rows = 240'000;
  const scratch_folder folder;
  std::array<std::string, 2> files;
  std::string expected;
  for (int id = 0; id < rows; ++id) {
    files.at(static_cast<std::size_t>(id % 2)) += std::to_string(id) + ",a\n";
    expected += json_row(id, "a");
  }
  folder.write("0.csv", files[0]);
  folder.write("1.csv", files[1]);
  const std::string there = "cd " + folder.path().string();
  ASSERT_TRUE(
      run_in_shell(there + " && gzip 1.csv && cp 1.csv.gz whole && truncate -s 100000 1.csv.gz"));
  const process_setup command = checkpointed(
      folder, declared_source("type = 'file'\npath = '*.csv*'\ntime = 'id:s'\nspeed = '300000x'"));
  for (int run = 0; run < 2; ++run) {
    const process_result damaged = run_cep(command);
    EXPECT_EQ(damaged.status, 1);
    EXPECT_TRUE(has(damaged.errors, "cannot read all of '1.csv.gz'"));
  }
  ASSERT_TRUE(run_in_shell(there + " && mv whole 1.csv.gz"));
  const process_result end = run_cep(command);
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "240000 rows read, 0 late, 0 rejected"));
  EXPECT_EQ(read_file(folder.file("out.jsonl")).size(), expected.size());
}

}  // namespace
}  // namespace cep::test
