// Runs the topologies of docs/recipes.md as they stand there.
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include <fmt/core.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/feeds/tables/postgres_server.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

std::string recipe_block(const std::string& heading, const std::string& kind) {
  const std::string page = read_file(source_path("docs/recipes.md"));
  const std::size_t start =
      page.find('\n', page.find("```" + kind, page.find("## " + heading))) + 1;
  return page.substr(start, page.find("```", start) - start);
}

std::string login(const char* time, const char* outcome, const char* account, const char* address) {
  return fmt::format("{} gate sshd[7]: {} password for {} from {} port 4000 ssh2\n", time, outcome,
                     account, address);
}

TEST(recipe, tells_a_webhook_of_a_break_in_across_rotated_logs) {
  std::mutex mutex;
  std::string posted;
  const http_server chat(
      {}, [&](const http_request& request, const std::shared_ptr<http_reply>& reply) {
        const std::lock_guard lock(mutex);
        posted += request.body + "\n";
        reply->send({});
      });
  const std::string url = "http://127.0.0.1:" + std::to_string(chat.port()) + "/";
  ::setenv("CHAT_URL", url.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): nothing else reads it

  const scratch_folder folder;
  folder.write("auth.log.2", login("Mar  4 09:00:00", "Failed", "root", "192.0.2.7") +
                                 login("Mar  4 09:00:01", "Failed",
                                       "invalid user x from 192.0.2.8 port 1", "192.0.2.7"));
  folder.write("auth.log.1", login("Mar  4 09:00:02", "Failed", "root", "192.0.2.7") +
                                 "Mar  4 09:00:02 gate CRON[9]: Failed, but no login\n" +
                                 login("Mar  4 09:00:03", "Failed", "ops", "192.0.2.8") +
                                 login("Mar  4 09:00:04", "Accepted", "ops", "192.0.2.8"));
  folder.write("auth.log", login("Mar  4 09:00:05", "Failed", "root", "192.0.2.7") +
                               login("Mar  4 09:00:06", "Failed", "root", "192.0.2.7"));
  ASSERT_TRUE(run_in_shell("gzip " + folder.file("auth.log.2")));
  const std::string topology = folder.write("ssh.toml", recipe_block("Brute force", "toml"));
  process run(
      {{"run", topology, "--set", "sources.auth.path=" + folder.file("auth.log*")}, folder.path()});
  await_checkpoint(folder.file("state"), 8);
  std::ofstream(folder.file("auth.log"), std::ios::app)
      << login("Mar  4 09:00:09", "Accepted", "root", "192.0.2.7");
  await_that([&] {
    const std::lock_guard lock(mutex);
    return !posted.empty();
  });
  run.send_signal(SIGTERM);
  EXPECT_TRUE(has(run.wait().errors, "auth: 9 rows read, 0 late, 0 rejected"));
  EXPECT_EQ(posted, recipe_block("Brute force", "text"));
}

TEST(recipe, averages_the_readings_that_devices_publish_in_arrays) {
  const std::string port = free_port();
  if (installed("mosquitto").empty() || is_unbuilt("type = 'mqtt'\ntopic = 't'\nbroker = " + port))
    GTEST_SKIP() << "no mosquitto";
  const scratch_folder folder;
  const peer_program broker(
      {installed("mosquitto"), "-c",
       folder.write("conf", "listener " + port +
                                " 127.0.0.1\nlog_dest none\nuser root\nallow_anonymous true\n")});
  peer_socket::connected_to(port);
  // It is retained, so that it need not wait for the subscription.
  ASSERT_TRUE(
      run_in_shell("timeout 30 mosquitto_pub -q 1 -r -h 127.0.0.1 -t devices/boiler/readings -p " +
                   port + " -f " + folder.write("message", recipe_block("Devices", "json"))));
  process run({{"run", folder.write("devices.toml", recipe_block("Devices", "toml")), "--set",
                "sources.messages.broker=" + port, "--set", "sources.messages.idle_timeout=100ms"},
               folder.path()});
  const std::string first = run.read_line();
  EXPECT_EQ(first + run.read_line(), recipe_block("Devices", "text"));
}

TEST(recipe, keeps_a_leaderboard_in_postgresql_through_a_kill_and_an_outage) {
  if (postgres_server::programs().empty() ||
      is_unbuilt("type = 'postgres'\nurl_env = 'DATABASE_URL'\ntable = 't'"))
    GTEST_SKIP() << "no postgresql";
  postgres_server server;
  ::setenv("DATABASE_URL", server.url().c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread
  server.ask(
      "CREATE TABLE firms (code text, name text); INSERT INTO firms VALUES ('ACME', 'Acme'),"
      " ('IBM', 'International Business Machines'), ('INFY', 'Infosys'), ('SAP', 'SAP')");
  const scratch_folder folder;
  const std::string port = free_port();
  const process_setup command{
      {"run", folder.write("board.toml", recipe_block("A live leaderboard", "toml")), "--set",
       "sources.orders.listen=" + port},
      folder.path()};
  const auto post = [&](const std::string& rows) {
    peer_socket::connected_to(port);
    EXPECT_EQ(http_client().send({"POST", "http://127.0.0.1:" + port, {}, rows}).status, 202U);
  };
  const auto await_board = [&](const std::string& rows) {
    await_that([&] { return server.ask("SELECT * FROM leaderboard ORDER BY total DESC") == rows; });
  };
  {
    const process killed(command);
    post(recipe_block("A live leaderboard", "json"));
    await_board(recipe_block("A live leaderboard", "text"));
    server.set_up(false);
    post(R"({"code": "SAP", "amount": 60})");
  }
  server.set_up(true);
  const process resumed(command);
  await_board("IBM|International Business Machines|90\nSAP|SAP|80\nINFY|Infosys|70\n");
}

}  // namespace
}  // namespace cep::test
