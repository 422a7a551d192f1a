// Runs over several processes give the bytes of a run on one thread, through reloads too.
#include <algorithm>
#include <bit>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actors/caf/packet.hpp"
#include "libcep/data/batch_builder.hpp"
#include "libcep/diagnostics/error.hpp"
#include "tests/hosts/tallies.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

TEST(hosts, give_the_soccer_results_of_one_thread) {
  const scratch_folder folder;
  ASSERT_EQ(
      run_cep({{"soccer", "simulate", "--minutes", "0.4", "--out", "m.csv"}, folder.path()}).status,
      0);
  const auto results_of = [&](const std::string& topology) {
    const process_result result =
        run_cep({{"run", topology, "--local-nodes", "--set", "sources.reader.path=m.csv", "--set",
                  "sinks.results.path=-"},
                 folder.path()});
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  };
  const std::string expected = results_of(source_path("config/soccer/single-thread.toml"));
  ASSERT_THAT(expected, HasSubstr("\"heatmap\""));
  const std::string two_hosts = source_path("config/soccer/two-hosts.toml");
  EXPECT_TRUE(results_of(two_hosts) == expected);
  const std::string three_hosts = folder.write(
      "three.toml", fmt::format("extends = '{}'\nnodes.third.address = '1'\n", two_hosts) +
                        thread_on("third", "'reader', 'heatmap_8*', 'hit'"));
  EXPECT_TRUE(results_of(three_hosts) == expected);
}

TEST(hosts, share_a_join_among_three_nodes) {
  const process_result result =
      run_cep({{"run", source_path("config/join/three-nodes.toml"), "--local-nodes"}});
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(result.output,
            "ts,orderId,ticker,ordered,traded\n"
            "2024-05-01T09:00:00.2Z,2,INFY,70,70\n"
            "2024-05-01T09:00:00Z,1,IBM,50,20\n"
            "2024-05-01T09:00:00Z,1,IBM,50,30\n"
            "2024-05-01T09:00:02Z,5,INFY,15,15\n");
}

TEST(hosts, pass_every_kind_of_double_unchanged) {
  const scratch_folder folder;
  const std::string values = "x\nInfinity\n-Infinity\nNaN\n-0.0\n5e-324\n1.7976931348623157e+308\n";
  folder.write("in.csv", values);
  folder.write("t.toml", R"(
sources.in = { type = "file", path = "in.csv", columns = ["x DOUBLE"] }
queries.same.sql = 'SELECT x FROM "in" WHERE x IS NOT NULL'
sinks.out = { type = "file", input = "same", path = "-", format = "csv" }
nodes.second.address = "1"
)" + thread_on("second", "'same'"));
  const process_result result = run_cep({{"run", "t.toml", "--local-nodes"}, folder.path()});
  EXPECT_EQ(result.output, values) << result.errors;
}

TEST(packets, hold_only_what_is_read_and_fit_their_channel) {
  const auto odd_nan = std::bit_cast<double>(0xFFF8'0000'0000'0123ULL);
  const schema columns{{"read", data_type::real}, {"unread", data_type::varchar}};
  graph stages;
  const stream_id rows = add_rows(stages, "in", columns, {});
  stages.add({"out", {rows}, {.reads = [](auto, const auto&) {
                return column_mask{true, false};
              }}});
  const wiring actors(std::move(stages));
  batch_builder builder(columns);
  for (const double each : {1.0, odd_nan})
    builder.add_row({from_nanos(0)}, each, std::string(1000, 'x'));

  const flow_message sent = delivery{channel_id{0}, rows_signal{builder.finish().slice(1, 1), {}}};
  encoder packet;
  packet_writer writer(actors);
  writer.add(packet, {actor_id{0}, actor_id{1}, sent});
  EXPECT_LT(packet.bytes().size(), 200U);
  writer.add(packet, {actor_id{1}, actor_id{0}, sent});
  decoder in(packet.bytes());
  const flow_message opened = take_from_packet(in, actors).message;
  const batch& arrived = std::get<rows_signal>(std::get<delivery>(opened).signal).rows;
  ASSERT_EQ(arrived.stored_rows(), 1U);
  EXPECT_EQ(std::bit_cast<std::uint64_t>(arrived.column_at(0).reals()[0]),
            0xFFF8'0000'0000'0123ULL);
  EXPECT_THROW(take_from_packet(in, actors), run_error);
}

TEST(hosts, get_the_query_and_its_columns_from_the_coordinator) {
  const scratch_folder folder;
  const node_set nodes({"second", "third"});
  folder.write("in.csv", "a;b\n1,5;x\n2,5;y\n");
  // No node can read this query for itself.
  folder.write("t.toml", nodes.tables() + R"(
sources.rows = { type = "file", path = "in.csv" }
queries.doubled.file = "-"
sinks.out = { type = "file", input = "doubled", path = "out.csv" }
)" + thread_on("second", "'rows'") +
                             thread_on("third", "'doubled', 'out'"));
  const process_result result =
      run_cep({{"run", "t.toml"}, folder.path()}, "SELECT 2 * a AS c, b FROM rows");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.errors, HasSubstr("2 rows read"));
  EXPECT_EQ(read_file(folder.file("out.csv")), "c,b\n3.0,x\n5.0,y\n");
}

TEST(hosts, name_the_node_on_which_something_is_wrong) {
  const scratch_folder folder;
  const node_set nodes({"second"});
  const auto run_with = [&](const std::string& topology, const std::string& actors) {
    folder.write("t.toml", nodes.tables() + topology + thread_on("second", actors));
    return run_cep({{"run", "t.toml"}, folder.path()});
  };
  process_result result = run_with(tally_topology("none.csv", "-"), "'rows'");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("t.toml:4:40: error: on the node 'second': cannot "));

  folder.write("in.csv", tally_rows(0, 2000));
  result = run_with(tally_topology("in.csv", "-"), "'out'");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("'out' uses standard output, so it cannot be on a node"));

  result = run_with(tally_topology("in.csv", "/dev/full"), "'out'");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("No space left on device (on the node 'second')"));
}

class live_hosts : public testing::Test {
 protected:
  void place(const std::string& threads) const {
    folder.write("t.toml", nodes.tables() + tally_topology("-", "out.csv") + threads);
  }

  process_result ask(std::vector<std::string> arguments) const {
    arguments.emplace_back("t.toml");
    return run_cep({arguments, folder.path()});
  }

  void await_seconds(std::size_t count) const {
    await_that([&] {
      return std::filesystem::exists(folder.file("out.csv")) &&
             read_file(folder.file("out.csv")).starts_with(tally_results(count));
    });
  }

  scratch_folder folder;
  node_set nodes{{"second", "third"}};
};

TEST_F(live_hosts, move_stateful_actors_between_them_while_rows_flow) {
  const std::vector<std::string> placements{
      thread_on("second", "'sums'"),
      thread_on("second", "'sums.window.0'") + thread_on("third", "'sums.window.1', 'rows.order'"),
      thread_on("third", "'sums'"), "", thread_on("second", "'sums', 'rows.parse'")};
  place("");
  process cep({{"run", "t.toml"}, folder.path()});
  cep.await_handler(SIGHUP);
  std::size_t sent = 0;
  for (const std::string& threads : placements) {
    cep.offer(tally_rows(sent, sent + 20'500), 60s);
    place(threads);
    cep.send_signal(SIGHUP);
    cep.offer(tally_rows(sent + 20'500, sent + 40'100), 60s);
    sent += 40'100;
    EXPECT_THAT(cep.read_errors_through("switched after"), Not(HasSubstr("reset")));
  }
  // It has no actor any more, so the run does not need it.
  nodes.kill("third");
  const process_result result = cep.finish(tally_rows(sent, 201'000));
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(
      result.errors,
      HasSubstr("sums.window (2 on at_second@second -> 2 on at_second@second+at_third@third)"));
  EXPECT_EQ(read_file(folder.file("out.csv")), tally_results(201));
}

TEST_F(live_hosts, move_more_state_than_a_link_takes_at_once) {
  const auto place_on = [&](std::string_view node) {
    folder.write("t.toml", nodes.tables() + R"toml(
sources.rows = { type = "file", path = "-", format = "csv", columns = ["word VARCHAR"] }
queries.words.sql = """
SELECT count(*) AS words, min(n) AS least FROM (SELECT word, count(*) AS n FROM rows GROUP BY word)"""
sinks.out = { type = "file", input = "words", path = "-", format = "csv" }
)toml" + thread_on(node, "'words'"));
  };
  std::string words;
  for (int i = 0; i < 24'000; ++i) words += fmt::format("w{:0999}\n", i);
  place_on("second");
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer("word\n" + words, 60s);
  place_on("third");
  EXPECT_THAT(ask({"reload"}).output, HasSubstr("at_third@third"));
  EXPECT_EQ(cep.finish(words).output, "words,least\n24000,2\n");
}

TEST_F(live_hosts, reload_on_all_of_them_or_on_none) {
  place(thread_on("second", "'sums'"));
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer(tally_rows(0, 1500), 60s);
  await_seconds(1);

  place("sinks.more = { type = 'file', input = 'sums', path = '/dev/null/more.csv' }\n" +
        thread_on("third", "'sums', 'more'"));
  process_result refused = ask({"reload"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("on the node 'third': "));

  place(thread_on("second", "'sums', 'out'"));
  refused = ask({"reload"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("a reload cannot move it to another host"));

  nodes.kill("third");
  place("cluster.wait = '200ms'\n" + thread_on("third", "'sums'"));
  EXPECT_THAT(ask({"reload"}).errors, HasSubstr("cannot reach the node 'third'"));

  EXPECT_THAT(ask({"status"}).output, HasSubstr("at_second@second"));
  EXPECT_EQ(cep.finish(tally_rows(1500, 3000)).status, 0);
  EXPECT_EQ(read_file(folder.file("out.csv")), tally_results(3));
}

TEST_F(live_hosts, let_no_new_sink_add_to_a_file_that_going_back_would_not_cut) {
  const std::string saving = "checkpoints.dir = 'saved'\n";
  const std::string with_copy =
      saving + thread_on("second", "'copy'") +
      "sinks.copy = { type = 'file', input = 'sums', path = 'copy.csv' }\n";
  place(with_copy);
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer(tally_rows(0, 1500), 60s);
  await_seconds(1);
  place(saving);
  EXPECT_EQ(ask({"reload"}).status, 0);
  place(with_copy);
  EXPECT_THAT(ask({"reload"}).errors, HasSubstr("the new sink 'copy' on a node cannot add to"));
}

TEST_F(live_hosts, are_covered_by_status_and_tap) {
  place(thread_on("second", "'rows.order'") + thread_on("third", "'sums'"));
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer(tally_rows(0, 1500), 60s);
  await_seconds(1);
  const std::string status = ask({"status", "--format", "jsonl"}).output;
  EXPECT_THAT(status,
              testing::ContainsRegex(R"("actor":"rows.order"[^}]*"second"[^}]*"rows_out":1500)"));

  process tap({{"tap", "rows", "t.toml", "--format", "csv"}, folder.path()});
  tap.read_errors_through("\n");
  cep.offer(tally_rows(1500, 1501), 60s);
  EXPECT_EQ(tap.read_line(), "t,k,v\n");
  EXPECT_EQ(tap.read_line(), "1500,0,1500\n");
}

TEST(hosts, hold_a_source_back_behind_a_slow_sink) {
  const scratch_folder folder;
  folder.write("t.toml", R"(
sources.rows = { type = "file", path = "-" }
queries.same.sql = "SELECT t, v FROM rows WHERE k >= 0"
sinks.out = { type = "file", input = "same", path = "-", format = "csv" }
nodes.second.address = "1"
)" + thread_on("second", "'same'"));
  process cep({{"run", "t.toml", "--local-nodes"}, folder.path()});
  const std::string rows = tally_rows(1, 100'000);
  cep.offer("t,k,v\n" + rows, 60s);
  cep.read_line();
  std::size_t taken = 0;
  constexpr std::size_t far_too_much = std::size_t{200} << 20U;
  while (taken < far_too_much && cep.offer(rows, 1s) == rows.size()) taken += rows.size();
  EXPECT_LT(taken, far_too_much);
}

std::vector<pid_t> processes_in(const scratch_folder& folder) {
  std::vector<pid_t> found;
  for (const auto& each : std::filesystem::directory_iterator("/proc")) {
    std::error_code not_ours;
    if (!std::filesystem::equivalent(each.path() / "cwd", folder.path(), not_ours)) continue;
    found.push_back(std::stoi(each.path().filename()));
  }
  return found;
}

bool ignores(pid_t id, int signal) {
  const std::string status = read_file("/proc/" + std::to_string(id) + "/status");
  const std::string_view label = "SigIgn:";
  const auto mask = std::stoull(status.substr(status.find(label) + label.size()), nullptr, 16);
  return (mask >> (signal - 1) & 1U) != 0;
}

/// A run with one local node, which has written its first result and waits for more rows.
class run_with_local_node : public testing::Test {
 protected:
  run_with_local_node() {
    cep.offer(tally_rows(0, 1500), 60s);
    cep.read_line();
  }

  scratch_folder folder;
  std::string topology =
      folder.write("t.toml", "nodes.second.address = '1'\n" + tally_topology("-", "-") +
                                 thread_on("second", "'sums'"));
  process cep{{{"run", topology, "--local-nodes"}, folder.path()}};
};

TEST_F(run_with_local_node, drains_when_all_its_processes_are_signalled) {
  const std::vector<pid_t> both = processes_in(folder);
  ASSERT_EQ(both.size(), 2U);
  // The node was started later. The next second's results show that it has outlived its signal.
  const pid_t node = std::max(both[0], both[1]);
  ASSERT_TRUE(ignores(node, SIGTERM));
  kill(node, SIGTERM);
  cep.offer(tally_rows(1500, 2500), 60s);
  for (std::string line; line != "1003,3,250,375250\n";) ASSERT_NE(line = cep.read_line(), "");
  kill(std::min(both[0], both[1]), SIGTERM);
  const process_result result = cep.wait();
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, testing::StartsWith("2000,0,"));
}

TEST_F(run_with_local_node, leaves_no_process_when_it_is_killed) {
  ASSERT_EQ(processes_in(folder).size(), 2U);
  cep.send_signal(SIGKILL);
  await_that([&] { return processes_in(folder).empty(); });
}

}  // namespace
}  // namespace cep::test
