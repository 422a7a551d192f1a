// The HTTP sink, and by its example what any feed sink does while its peer is down.
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actors/connectors/http/http_server.hpp"
#include "tests/feeds/followed_rows.hpp"

namespace cep::test {
namespace {

using testing::ElementsAre;

std::string json_object(int id, const std::string& name = "a") {
  const std::string row = json_row(id, name);
  return row.substr(0, row.size() - 1);
}

std::string header_in(const http_request& request, std::string_view name) {
  return std::string(find_header(request.headers, name).value_or(""));
}

class hook {
 public:
  using answerer = std::function<http_response(const http_request&)>;

  explicit hook(answerer answer = [](const http_request&) { return http_response(); })
      : server_({}, [this, answer = std::move(answer)](http_request request,
                                                       const std::shared_ptr<http_reply>& reply) {
          const std::lock_guard lock(mutex_);
          const http_response response = answer(request);
          (response.status == 200 ? taken_ : refused_).push_back(std::move(request));
          reply->send(response);
        }) {}

  std::string url() const { return "http://127.0.0.1:" + std::to_string(server_.port()) + "/"; }
  std::string settings(const std::string& more = "") const {
    return "type = 'http'\nurl = '" + url() + "'\n" + more + "\n";
  }

  std::vector<http_request> taken() const {
    const std::lock_guard lock(mutex_);
    return taken_;
  }

  std::vector<http_request> refused() const {
    const std::lock_guard lock(mutex_);
    return refused_;
  }

  std::vector<std::string> bodies() const {
    std::vector<std::string> all;
    for (const http_request& each : taken()) all.push_back(each.body);
    return all;
  }

  std::string text() const {
    std::string all;
    for (const http_request& each : taken()) all += each.body;
    return all;
  }

  /// As a receiver that obeys the keys has them.
  std::vector<std::string> distinct_bodies() const {
    std::map<std::string, std::string> by_key;
    std::vector<std::string> all;
    for (const http_request& each : taken()) {
      const auto [known, is_new] = by_key.emplace(header_in(each, "Idempotency-Key"), each.body);
      EXPECT_EQ(known->second, each.body);
      if (is_new) all.push_back(each.body);
    }
    return all;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<http_request> taken_;
  std::vector<http_request> refused_;
  http_server server_;
};

http_response refuse_bad_rows(const http_request& request) {
  return {request.body.find("bad") == std::string::npos ? 200U : 422U};
}

/// From a file, so that all the rows wait together.
process_result post_rows(const scratch_folder& folder, const std::string& rows,
                         const std::string& sink) {
  folder.write("rows.jsonl", rows);
  folder.write("t.toml", declared_source("type = 'file'\npath = 'rows.jsonl'") +
                             "[sinks.sent]\ninput = 'in'\n" + sink);
  return run_cep({{"run", "t.toml"}, folder.path()});
}

const char* const keep_refused =
    "[sinks.aside]\ntype = 'file'\ninput = 'sent.rejected'\npath = 'aside'\n";

std::string refusal_row(const hook& peer, int number, const std::string& reason, int id) {
  return R"({"file":")" + peer.url().substr(0, peer.url().size() - 1) + R"(","line":)" +
         std::to_string(number) + R"(,"reason":")" + reason + R"(","raw":"{\"id\":)" +
         std::to_string(id) + R"(,\"name\":\"bad\"}"})" + "\n";
}

TEST(webhook, shapes_its_bodies_within_their_limit) {
  const std::string two = "[" + json_object(1) + "," + json_object(2) + "]";
  const std::string limit = "\nmax_body_bytes = " + std::to_string(two.size());
  const std::map<std::string, std::vector<std::string>> cases{
      {"body = 'object'", {json_object(1), json_object(2), json_object(3)}},
      {"body = 'array'" + limit, {two, "[" + json_object(3) + "]"}},
      {"body = 'lines'" + limit, {json_rows(1, 3), json_rows(3, 4)}},
      {"format = 'csv'\nmax_body_bytes = 16", {"id,name\n1,a\n2,a\n", "id,name\n3,a\n"}}};
  for (const auto& [settings, bodies] : cases) {
    const hook peer;
    EXPECT_EQ(post_rows({}, json_rows(1, 4), peer.settings(settings)).status, 0);
    ASSERT_EQ(peer.bodies(), bodies);
    EXPECT_EQ(header_in(peer.taken()[0], "Content-Type") == "application/json",
              settings.starts_with("body = 'object'") || settings.starts_with("body = 'array'"));
  }
}

TEST(webhook, compresses_and_sends_a_secret_header_to_its_own_server_alone) {
  ::setenv("HOOK_KEY", "hush", 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  const hook other;
  const hook first([&](const http_request&) {
    return http_response{307, {{"Location", other.url()}}};
  });
  const std::string settings =
      "compression = 'gzip'\nheaders = ['X-Team: a, b', 'Content-Type: text/x-rows']\n"
      "headers_env = ['X-Key: HOOK_KEY']";
  ASSERT_EQ(post_rows({}, json_rows(1, 200), first.settings(settings)).status, 0);
  EXPECT_EQ(header_in(first.refused().at(0), "X-Key"), "hush");
  const http_request got = other.taken().at(0);
  EXPECT_EQ(header_in(got, "X-Key"), "");
  EXPECT_EQ(header_in(got, "X-Team"), "a, b");
  EXPECT_EQ(header_in(got, "Content-Type"), "text/x-rows");
  EXPECT_EQ(header_in(got, "Content-Encoding"), "gzip");
  // The server has decompressed it.
  EXPECT_EQ(got.body, json_rows(1, 200));
  EXPECT_LT(std::stoul(header_in(got, "Content-Length")), got.body.size() / 2);
}

TEST(webhook, repeats_a_request_with_its_key_and_no_sooner_than_it_is_told) {
  const hook flaky([asked = 0](const http_request&) mutable {
    return ++asked == 1 ? http_response{503} : http_response();
  });
  EXPECT_EQ(post_rows({}, json_rows(1, 3), flaky.settings()).status, 0);
  EXPECT_EQ(flaky.text(), json_rows(1, 3));
  EXPECT_EQ(header_in(flaky.taken().at(0), "Idempotency-Key"),
            header_in(flaky.refused().at(0), "Idempotency-Key"));

  const hook busy([](const http_request&) {
    return http_response{429, {{"Retry-After", "3600"}}};
  });
  EXPECT_EQ(post_rows({}, json_rows(1, 3), busy.settings("timeout = '500ms'")).status, 1);
  EXPECT_EQ(busy.refused().size(), 1U);
}

TEST(webhook, sets_aside_only_the_rows_that_are_refused) {
  const hook peer(refuse_bad_rows);
  const scratch_folder folder;
  const std::string rows =
      json_rows(1, 4) + json_row(4, "bad") + json_rows(5, 20) + json_row(20, "bad");
  const process_result end =
      post_rows(folder, rows, peer.settings("on_refusal = 'skip'") + keep_refused);
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "sent: 0 late, 2 rejected"));
  EXPECT_EQ(peer.text(), json_rows(1, 4) + json_rows(5, 20));
  const std::string reason = "it answered with status 422";
  EXPECT_EQ(read_file(folder.file("aside")),
            refusal_row(peer, 4, reason, 4) + refusal_row(peer, 20, reason, 20));
}

TEST(webhook, goes_on_when_the_reader_of_its_refused_rows_has_had_enough) {
  const hook peer(refuse_bad_rows);
  feed_run run(sink_of_stdin(peer.settings("on_refusal = 'skip'")) +
               "[queries.first]\nsql = 'SELECT line FROM \"out.rejected\" LIMIT 1'\n" +
               printed("first"));
  run.program.offer(json_row(1, "bad"), std::chrono::seconds(10));
  EXPECT_EQ(run.program.read_line(), "{\"line\":1}\n");
  EXPECT_EQ(run.program.finish(json_row(2, "a")).status, 0);
  EXPECT_EQ(peer.text(), json_row(2, "a"));
}

TEST(webhook, fails_for_what_cannot_be_set_aside) {
  const hook peer(refuse_bad_rows);
  const hook locked([](const http_request&) { return http_response{401}; });
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {locked.settings("on_refusal = 'skip'"), 1, "status 401"},
      {peer.settings("on_refusal = 'skip'\n[engine]\nstrict = true"), 1, "refused row 1"},
      {peer.settings("max_body_bytes = 5"), 1, "larger than 'max_body_bytes'"},
      {peer.settings() + keep_refused, 2, "on_refusal = \"skip\""},
      {peer.settings("body = 'array'\nformat = 'csv'"), 2, "only JSON rows make an array"},
      {peer.settings("headers = ['hush']"), 2, "a header has no ':'"},
      {peer.settings("headers = ['content-length: 1']"), 2, "is set already"},
      {peer.settings(R"(headers = ["A: hush\r\nB: c"])"), 2, "header"}};
  for (const auto& [sink, status, message] : cases) {
    const process_result end = post_rows({}, json_row(1, "bad"), sink);
    EXPECT_EQ(end.status, status) << sink;
    EXPECT_TRUE(has(end.errors, message));
    EXPECT_FALSE(has(end.errors, "hush"));
  }
}

TEST(webhook, gives_a_row_its_key_again_after_a_kill_and_a_new_one_after_starting_over) {
  const hook peer;
  const followed_rows run(peer.settings("body = 'object'"));
  run.add(json_row(1, "a") + json_row(1, "a"));
  run.run_until([&] { return peer.taken().size() == 2; });
  run.add(json_row(2, "a"));
  run.run_until([&] { return peer.taken().size() >= 3 && peer.bodies().back() == json_object(2); });
  EXPECT_THAT(peer.distinct_bodies(), ElementsAre(json_object(1), json_object(1), json_object(2)));

  const std::size_t before = peer.taken().size();
  std::filesystem::remove_all(run.folder.file("state"));
  run.run_until([&] { return peer.taken().size() == before + 3; });
  EXPECT_EQ(peer.distinct_bodies().size(), 6U);
}

TEST(webhook, repeats_the_keys_of_what_a_pipe_brought_before_a_kill) {
  const hook peer;
  const scratch_folder folder;
  process_setup command =
      checkpointed(folder, declared_source("type = 'file'\npath = '-'") +
                               "[sinks.sent]\ninput = 'in'\n" + peer.settings("body = 'object'"));
  command.arguments.insert(command.arguments.end(), {"--set", "checkpoints.every=1h"});
  // The second run posts the first row again, and then a new one that looks the same.
  for (const std::size_t count : {1U, 3U}) {
    process program(command);
    await_checkpoint(folder.file("state"), 0);
    program.offer(json_row(1, "a"), std::chrono::seconds(10));
    await_that([&] { return peer.taken().size() == count; });
  }
  EXPECT_EQ(peer.distinct_bodies().size(), 2U);
}

TEST(webhook, gets_no_row_of_a_reload_that_was_never_saved) {
  const hook peer;
  const scratch_folder folder;
  folder.write("rows.jsonl", json_rows(0, 60'000));
  const auto write_topology = [&](const std::string& name) {
    folder.write(
        "t.toml",
        declared_source("type = 'file'\npath = 'rows.jsonl'\ntime = 'id:ms'\nspeed = '1x'") +
            "[checkpoints]\ndir = 'state'\nevery = '1h'\n[queries.q]\nsql = \"SELECT id, '" + name +
            "' AS name FROM \\\"in\\\"\"\n"
            "[sinks.sent]\ninput = 'q'\n" +
            peer.settings());
  };
  write_topology("old");
  process program({{"run", "t.toml"}, folder.path()});
  await_that([&] { return !peer.taken().empty(); });
  program.forbid_writing();
  write_topology("new");
  program.send_signal(SIGHUP);
  EXPECT_EQ(program.wait().status, 1);
  EXPECT_FALSE(has(peer.text(), "new"));
}

TEST(webhook, counts_the_rows_that_it_gives_up_as_dropped) {
  const scratch_folder folder;
  const process_result end =
      post_rows(folder, json_rows(0, 7),
                "type = 'http'\ntimeout = '100ms'\nurl = 'http://127.0.0.1:" + free_port() + "'");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "sent: 0 late, 0 rejected, 7 dropped"));
}

TEST(webhook, counts_the_backlog_of_a_removed_sink_as_dropped_unless_the_run_is_strict) {
  const followed_rows run("type = 'http'\nurl = 'http://127.0.0.1:" + free_port() + "'", "10ms");
  run.add(json_rows(0, 3));
  {
    const process killed(run.command);
    await_checkpoint(run.folder.file("state"), 3);
  }
  std::string topology = read_file(run.folder.file("feed.toml"));
  run.folder.write("feed.toml", topology.replace(topology.find("[sinks.sent]"), std::string::npos,
                                                 printed("q")));
  const process_result refused = run_cep({{"run", "feed.toml", "--strict"}, run.folder.path()});
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(has(refused.errors, "would drop 3 rows"));
  process resumed(run.command);
  run.add(json_rows(3, 4));
  EXPECT_EQ(resumed.read_line(), json_rows(3, 4));
  resumed.send_signal(SIGTERM);
  EXPECT_TRUE(has(resumed.wait().errors, "sent: 0 late, 0 rejected, 3 dropped"));
}

TEST(webhook, keeps_a_refused_row_once_through_kills) {
  const hook peer(refuse_bad_rows);
  const followed_rows run(peer.settings("on_refusal = 'skip'") + keep_refused, "1ms");
  std::string expected;
  for (int id = 1; id <= 3; ++id) {
    run.add(json_row(id, "bad"));
    const std::size_t before = peer.refused().size();
    run.run_until([&] { return peer.refused().size() > before; });
    expected += refusal_row(peer, id, "it answered with status 422", id);
  }
  run.add(json_row(4, "a"));
  EXPECT_EQ(run.run_until([&] { return !peer.taken().empty(); }, SIGTERM).status, 0);
  run.add(json_row(5, "a"));
  run.run_until([&] { return peer.text().ends_with(json_row(5, "a")); }, SIGTERM);
  EXPECT_EQ(read_file(run.folder.file("aside")), expected);
}

TEST(down_sink, holds_up_neither_checkpoints_nor_other_sinks_and_delivers_later) {
  std::atomic<unsigned> status = 503;
  const hook peer([&](const http_request&) { return http_response{status}; });
  const std::string copy = "[sinks.copy]\ntype = 'file'\ninput = 'in'\npath = 'copy'\n";
  const followed_rows run(peer.settings() + copy, "50ms");
  // More than may wait for a peer that works.
  std::string rows;
  for (int id = 0; id < 24; ++id) rows += json_row(id, std::string(500'000, 'x'));
  run.add(rows);
  {
    const process killed(run.command);
    await_checkpoint(run.folder.file("state"), 24);
  }
  const std::size_t asked = peer.refused().size();
  const process_result stopped =
      run.run_until([&] { return peer.refused().size() > asked + 1; }, SIGTERM);
  EXPECT_EQ(stopped.status, 0);
  EXPECT_TRUE(has(stopped.errors, "the checkpoint holds 24 rows"));
  EXPECT_TRUE(read_file(run.folder.file("copy")) == rows);
  status = 200;
  run.run_until([&] { return peer.taken().size() == 24; });
  EXPECT_TRUE(peer.text() == rows);
}

TEST(down_sink, pushes_back_at_its_limit_and_still_stops_cleanly) {
  const followed_rows run("type = 'tcp'\nmax_backlog_bytes = 1\nconnect = " + free_port(), "10ms");
  run.add(json_row(1, "a"));
  process first(run.command);
  first.read_errors_through("cannot reach");
  await_checkpoint(run.folder.file("state"), 1);
  await_that([&] {
    return run_cep({{"status", run.folder.file("feed.toml")}, run.folder.path()})
               .output.find("not keeping up") != std::string::npos;
  });
  first.send_signal(SIGTERM);
  EXPECT_EQ(first.wait().status, 0);

  // The rows keep their format, and go to the sink's new address.
  const hook peer;
  run.write_topology(peer.settings("format = 'csv'"));
  run.add(json_row(2, "b"));
  run.run_until([&] { return peer.taken().size() == 2; });
  EXPECT_THAT(peer.bodies(), ElementsAre(json_row(1, "a"), "id,name\n2,b\n"));
}

TEST(down_sink, says_what_is_lost_if_it_is_gone_at_a_resume) {
  const followed_rows run("type = 'tcp'\nconnect = " + free_port(), "10ms");
  run.add(json_rows(1, 3));
  {
    process first(run.command);
    first.read_errors_through("cannot reach");
    await_checkpoint(run.folder.file("state"), 2);
    first.send_signal(SIGTERM);
    first.wait();
  }
  run.write_topology("type = 'file'\npath = 'out'");
  process second(run.command);
  EXPECT_TRUE(has(second.read_errors_through("had not taken 2 rows"), "what it held is lost"));
}

TEST(tcp_sink, gets_rows_again_after_a_kill_and_none_after_a_stop) {
  const std::string port = free_port();
  const peer_socket server = peer_socket::listening_on(port);
  const followed_rows run("type = 'tcp'\nconnect = " + port);
  int first_expected = 1;
  int added = 0;
  for (const int signal : {SIGKILL, SIGTERM, SIGTERM}) {
    process program(run.command);
    program.read_errors_through("cannot be cut back");
    await_checkpoint(run.folder.file("state"), 0);
    run.add(json_row(++added, "a"));
    peer_socket results = server.accept();
    for (int id = first_expected; id <= added; ++id)
      EXPECT_EQ(results.read_line(), json_row(id, "a"));
    program.send_signal(signal);
    program.wait();
    EXPECT_EQ(results.read_line(), "");
    if (signal == SIGTERM) first_expected = added + 1;
  }
}

}  // namespace
}  // namespace cep::test
