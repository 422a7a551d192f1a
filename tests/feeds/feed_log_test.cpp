// The feed log: its stored form, and what a run does with one.
#include <csignal>
#include <filesystem>
#include <fstream>

#include "actors/connectors/http/http_client.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/migration/feed_segment.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

constexpr std::string_view first_segment = "segment-00000000000000000000";

TEST(feed_segment, is_cut_at_a_torn_group_and_refused_for_any_earlier_flaw) {
  const log_position first{0x1234'5678'9abc'def0, 500};
  const std::vector<feed_event> events{{feed_event_kind::bytes, 7, "a,b\n", start_of_time, "9"},
                                       {feed_event_kind::tick}};
  const std::string one = encode_group(first, events);
  const std::string both = one + encode_group({first.log, first.bytes + one.size()}, events);
  EXPECT_EQ(decode_group(one, first), events);
  EXPECT_EQ(size_of_whole_groups(both, first), both.size());
  for (std::size_t at = 0; at < both.size(); ++at) {
    SCOPED_TRACE(at);
    EXPECT_EQ(size_of_whole_groups(both.substr(0, at), first), at < one.size() ? 0 : one.size());
    std::string flawed = both;
    flawed[at] = static_cast<char>(flawed[at] ^ 1);
    if (at < one.size()) {
      EXPECT_THROW(size_of_whole_groups(flawed, first), run_error);
    } else {
      EXPECT_EQ(size_of_whole_groups(flawed, first), one.size());
    }
  }
}

TEST(feed_segment, passes_over_an_optional_event_and_refuses_an_unknown_one) {
  const auto read_back = [](std::uint8_t kind) {
    const std::vector<feed_event> events{{static_cast<feed_event_kind>(kind)}};
    return decode_group(encode_group({}, events), {});
  };
  EXPECT_TRUE(read_back(128).empty());
  EXPECT_THROW(read_back(127), run_error);
}

class logged_feed : public testing::Test {
 protected:
  /// `rest` has the source's further settings, and then any other tables.
  process_setup command(const std::string& checkpoints, const std::string& rest = declared) const {
    folder.write("feed.toml",
                 "checkpoints = { dir = 'state', " + checkpoints + " }\n" +
                     "sinks.out = { type = 'file', input = 'in', path = 'out.jsonl' }\n" + top +
                     "[sources.in]\ntype = 'http'\nlisten = " + port + "\n" + rest);
    return {{"run", "feed.toml"}, folder.path()};
  }

  unsigned post(const std::string& rows) const {
    peer_socket::connected_to(port);
    return http_client().send({"POST", "http://127.0.0.1:" + port, {}, rows}).status;
  }

  std::string output() const {
    const std::string path = folder.file("out.jsonl");
    return std::filesystem::exists(path) ? read_file(path) : "";
  }

  /// Runs until the output ends so, and gives what the run said.
  std::string run_until(const process_setup& setup, const std::string& last_rows) const {
    process program(setup);
    EXPECT_EQ(post(last_rows), 202U);
    await_that([&] { return output().ends_with(last_rows); });
    program.send_signal(SIGTERM);
    return program.wait().errors;
  }

  void post_and_kill(const process_setup& setup, const std::vector<int>& ids) const {
    const process program(setup);
    for (const int id : ids) EXPECT_EQ(post(json_row(id, "a")), 202U);
  }

  std::uintmax_t log_bytes() const {
    std::uintmax_t bytes = 0;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(log)) {
      const std::uintmax_t size = entry.file_size(gone);
      if (!gone) bytes += size;
    }
    return bytes;
  }

  static constexpr const char* declared = "columns = ['id BIGINT', 'name VARCHAR']\n";
  static constexpr const char* seldom = "every = '1h'";
  scratch_folder folder;
  std::string port = free_port();
  std::string top;
  std::filesystem::path log = folder.path() / "state/feeds/in";
};

TEST_F(logged_feed, opens_a_log_of_version_1) {
  std::filesystem::copy(source_path("tests/feeds/log1/state"), folder.file("state"),
                        std::filesystem::copy_options::recursive);
  const std::string expected = read_file(source_path("tests/feeds/log1/expected.jsonl"));
  const process program(command(seldom, "arrival_time = 'seen'\n"));
  await_that([&] { return output().size() >= expected.size(); });
  EXPECT_EQ(output(), expected);
}

TEST_F(logged_feed, keeps_the_types_that_a_killed_run_inferred) {
  const process_setup setup = command(seldom, "");
  {
    const process first(setup);
    EXPECT_EQ(post(json_row(1, "a")), 202U);
    await_that([&] { return !output().empty(); });
    EXPECT_EQ(post("{\"id\":\"text\",\"name\":\"b\"}\n"), 202U);
  }
  EXPECT_TRUE(has(run_until(setup, json_row(3, "c")), "3 rows read, 0 late, 1 rejected"));
  EXPECT_EQ(output(), json_row(1, "a") + json_row(3, "c"));
}

TEST_F(logged_feed, closes_the_same_windows_at_the_idle_ticks_of_a_killed_run) {
  top =
      "queries.q.sql = \"SELECT window_start, count(*) AS n FROM TUMBLE(\\\"in\\\", seen, INTERVAL "
      "'1' SECOND) GROUP BY window_start\"\n"
      "sinks.shown = { type = 'file', input = 'q', path = '-' }\n";
  const process_setup setup = command(seldom, std::string(declared) + "arrival_time = 'seen'\n");
  std::string window;
  {
    process first(setup);
    EXPECT_EQ(post(json_row(1, "a")), 202U);
    window = first.read_line();
  }
  // No new tick comes within the test, so only the logged ones can close the window.
  process second(
      command(seldom, std::string(declared) + "arrival_time = 'seen'\nidle_timeout = '1h'\n"));
  EXPECT_EQ(second.read_line(), window);
}

TEST_F(logged_feed, cuts_off_a_torn_tail) {
  post_and_kill(command(seldom), {1, 2});
  std::filesystem::resize_file(log / first_segment,
                               std::filesystem::file_size(log / first_segment) - 3);
  EXPECT_TRUE(has(run_until(command(seldom), json_row(3, "a")), "of an unfinished write"));
  EXPECT_EQ(output(), json_row(1, "a") + json_row(3, "a"));
}

TEST_F(logged_feed, refuses_damage_and_a_newer_version) {
  post_and_kill(command(seldom), {1, 2});
  const std::string whole = read_file(log / first_segment);
  for (const auto& [at, said] : {std::pair(whole.find("\"id\":1"), "it is damaged at position"),
                                 {whole.find('\n') - 1, "a newer release wrote it, in version 7"},
                                 {segment_head_bytes - 1, "its head is damaged"}}) {
    std::string flawed = whole;
    flawed[at] = whole[at] == '7' ? '8' : '7';
    std::ofstream(log / first_segment, std::ios::binary) << flawed;
    const process_result end = run_cep(command(seldom));
    EXPECT_EQ(end.status, 1);
    EXPECT_TRUE(has(end.errors, std::string(first_segment) + "': " + said));
    EXPECT_EQ(read_file(log / first_segment), flawed);
  }
}

TEST_F(logged_feed, is_trimmed_and_still_reaches_back_to_the_oldest_checkpoint) {
  const process_setup setup = command("every = '5ms', max_log_bytes = 80000");
  std::string sent;
  {
    const process first(setup);
    // Each row fills a segment.
    for (int id = 1; id <= 12; ++id) {
      const std::string row = json_row(id, std::string(10'000, 'x'));
      EXPECT_EQ(post(row), 202U);
      sent += row;
      await_checkpoint(folder.file("state"), static_cast<std::uint64_t>(id));
    }
    await_that([&] { return log_bytes() < 36'000; });
  }
  const auto checkpoints = checkpoint_files(folder.file("state"));
  for (const std::size_t back : {1U, 2U})
    std::ofstream(checkpoints.at(checkpoints.size() - back)) << "x";
  EXPECT_TRUE(has(run_until(setup, json_row(13, "a")), "resumed at row 10 of in"));
  EXPECT_EQ(output(), sent + json_row(13, "a"));
}

TEST_F(logged_feed, pushes_back_at_its_limit_until_the_next_checkpoint) {
  process program(command("every = '1h', max_log_bytes = 65536"));
  const std::string row = json_row(1, std::string(20'000, 'x'));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(post(row), 202U);
  EXPECT_EQ(post(row), 503U);
  program.read_errors_through("has reached checkpoints.max_log_bytes");
  await_that([&] { return output().size() == 4 * row.size(); });
  // A reload is followed by a checkpoint.
  program.send_signal(SIGHUP);
  await_that([&] { return post(row) == 202U; });
}

TEST_F(logged_feed, acknowledges_nothing_that_the_disk_did_not_take) {
  post_and_kill(command("every = '1h', max_log_bytes = 65536"), {1});
  {
    process program(command("every = '1h', max_log_bytes = 65536"));
    EXPECT_EQ(post(json_row(2, std::string(10'000, 'x'))), 202U);
    // The next row needs a new segment, and this has no room for a byte.
    const std::uintmax_t end = std::filesystem::file_size(log / first_segment) - segment_head_bytes;
    const std::string digits = std::to_string(end);
    std::filesystem::create_symlink(
        "/dev/full", log / ("draft-segment-" + std::string(20 - digits.size(), '0') + digits));
    EXPECT_EQ(post(json_row(3, "a")), 503U);
    const process_result failed = program.wait();
    EXPECT_EQ(failed.status, 1);
    EXPECT_TRUE(has(failed.errors, "No space left on device"));
  }
  run_until(command(seldom), json_row(4, "a"));
  EXPECT_EQ(output(), json_row(1, "a") + json_row(2, std::string(10'000, 'x')) + json_row(4, "a"));
}

TEST_F(logged_feed, sets_aside_the_log_of_an_earlier_run_and_warns_of_a_missing_one) {
  run_until(command(seldom), json_row(1, "a"));
  for (const auto& file : checkpoint_files(folder.file("state"))) std::filesystem::remove(file);
  EXPECT_TRUE(has(run_until(command(seldom), json_row(2, "a")), "and is now 'state/feeds/in.old'"));
  std::filesystem::remove_all(log);
  EXPECT_TRUE(has(run_until(command(seldom), json_row(3, "a")), "feed log is not in"));
  EXPECT_EQ(output(), json_row(2, "a") + json_row(3, "a"));
}

TEST_F(logged_feed, is_replayed_as_it_arrived_while_its_run_goes_on) {
  const std::string timed = "arrival_time = 'seen'\n";
  const process recording(command("every = '5ms', max_log_bytes = 80000, retain = '1h'", timed));
  // Without `retain`, the first of these would be trimmed.
  for (int id = 1; id <= 6; ++id) {
    EXPECT_EQ(post(json_row(id, std::string(10'000, 'x'))), 202U);
    await_checkpoint(folder.file("state"), static_cast<std::uint64_t>(id));
  }
  process_setup replay = command(seldom, timed);
  replay.arguments.insert(replay.arguments.end(), {"--replay", "state"});
  EXPECT_TRUE(has(run_cep(replay).errors, "--replay needs --sinks-to"));
  replay.arguments.insert(replay.arguments.end(), {"--sinks-to", "tried"});
  EXPECT_TRUE(has(run_cep(replay).errors, "6 rows read"));
  EXPECT_EQ(read_file(folder.file("tried/out.jsonl")), output());
  replay.arguments.at(3) = "elsewhere";
  EXPECT_TRUE(has(run_cep(replay).errors, "there is no feed log 'elsewhere/feeds/in'"));
}

TEST(replayed_feed, begins_within_a_connection_once_the_log_has_lost_its_start) {
  const scratch_folder folder;
  const std::string port = free_port();
  process_setup command = checkpointed(folder, declared_source("type = 'tcp'\nlisten = " + port));
  command.arguments.insert(command.arguments.end(), {"--set", "checkpoints.max_log_bytes=80000"});
  {
    const process recording(command);
    peer_socket::connected_to(port).send("id,name\n0,first\n");
    await_checkpoint(folder.file("state"), 1);
    const peer_socket client = peer_socket::connected_to(port);
    client.send("name,id\nbegun");
    for (std::uint64_t id = 1; id <= 8; ++id) {
      client.send(std::string(10'000, 'x') + "," + std::to_string(id) + "\nbegun");
      await_checkpoint(folder.file("state"), id + 1);
    }
  }
  command.arguments.insert(command.arguments.end(), {"--replay", "state", "--sinks-to", "tried"});
  EXPECT_EQ(run_cep(command).status, 0);
  const std::string replayed = read_file(folder.file("tried/out.jsonl"));
  EXPECT_TRUE(has(replayed, json_row(8, "begun" + std::string(10'000, 'x'))));
  EXPECT_FALSE(has(replayed, "first"));
  EXPECT_TRUE(read_file(folder.file("out.jsonl")).ends_with(replayed));
  command.arguments.insert(command.arguments.end(), {"--set", "sources.in.format=jsonl"});
  EXPECT_TRUE(has(run_cep(command).errors, "can be read only as it was recorded"));
}

TEST_F(logged_feed, keeps_what_a_lost_node_had_acknowledged) {
  node_set nodes({"a"});
  top = nodes.tables() + "threads.far = { node = 'a', actors = ['in'] }\n";
  process_setup setup = command(seldom, "");
  setup.arguments = {"run", folder.file("feed.toml")};
  process program(setup);
  EXPECT_EQ(post(json_row(1, "a")), 202U);
  await_that([&] { return !output().empty(); });
  EXPECT_EQ(post(json_row(2, "a")), 202U);
  nodes.restart("a");
  EXPECT_EQ(post(json_row(3, "a")), 202U);
  await_that([&] { return output().ends_with(json_row(3, "a")); });
  EXPECT_EQ(output(), json_row(1, "a") + json_row(2, "a") + json_row(3, "a"));
}

}  // namespace
}  // namespace cep::test
