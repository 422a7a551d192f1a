// Feeds in a run that takes checkpoints. Kafka is in brokers_test.cpp.
#include <csignal>
#include <fstream>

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

}  // namespace
}  // namespace cep::test
