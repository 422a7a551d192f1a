// TCP, HTTP and followed files from end to end, and what all feeds share.
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include <gtest/gtest.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "tests/feeds/peers.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

std::string tcp_listener(const std::string& port, const std::string& more = "") {
  return declared_source("type = 'tcp'\nlisten = " + port + "\n" + more) + printed("in");
}

void append(const std::string& path, const std::string& text) {
  std::ofstream(path, std::ios::app) << text;
}

TEST(tcp_source, keeps_each_connections_lines_apart_and_stores_a_cut_off_one) {
  const std::string port = free_port();
  feed_run run(tcp_listener(port));
  const std::string store = run.folder.file("in.rejected.jsonl");
  peer_socket first = peer_socket::connected_to(port);
  const peer_socket second = peer_socket::connected_to(port);
  first.send("id,name\n1,one\n2,tw");
  EXPECT_EQ(run.program.read_line(), json_row(1, "one"));
  second.send("name,other,id\nthree,x,3\n\"fo\n");
  EXPECT_EQ(run.program.read_line(), json_row(3, "three"));
  first.send("o\nid,name\n5,fi");
  EXPECT_EQ(run.program.read_line(), json_row(2, "two"));
  second.send("ur\",x,4\n");
  EXPECT_EQ(run.program.read_line(), json_row(4, "fo\\nur"));
  EXPECT_FALSE(std::filesystem::exists(store));
  first.close();
  run.program.read_errors_through("rejected rows are stored in");
  peer_socket::connected_to(port).send("6,six\n");
  EXPECT_EQ(run.program.read_line(), json_row(6, "six"));
  const process_result end = run.stop();
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "6 rows read, 0 late, 1 rejected"));
  EXPECT_TRUE(
      has(read_file(store), R"("reason":"the line was cut off before its end","raw":"5,fi"})"));
}

TEST(tcp_source, outlasts_a_stray_client_a_long_line_and_silent_clients) {
  const std::string port = free_port();
  feed_run run(tcp_listener(port, "max_connections = 1\nkeep_rejected = false") +
               "[engine]\nmax_line_bytes = 1000\n");
  peer_socket silent = peer_socket::connected_to(port);
  const peer_socket client = peer_socket::connected_to(port);
  EXPECT_EQ(silent.read_line(), "");
  client.send("hello\n");
  run.program.read_errors_through("not a row of the declared columns");
  client.send(json_row(1, "a") + json_row(2, std::string(2000, 'x')) + json_row(3, "c") +
              json_row(4, std::string(400'000, 'x')) + json_row(5, "e"));
  for (const auto& row : {json_row(1, "a"), json_row(3, "c"), json_row(5, "e")}) {
    EXPECT_EQ(run.program.read_line(), row);
  }
  EXPECT_EQ(peer_socket::connected_to(port).read_line(), "");
  const process_result end = run.stop();
  EXPECT_TRUE(has(end.errors, "raise engine.max_line_bytes"));
  EXPECT_TRUE(has(end.errors, "raise 'max_connections'"));
  EXPECT_TRUE(has(end.errors, "6 rows read, 0 late, 3 rejected"));
  EXPECT_FALSE(std::filesystem::exists(run.folder.file("in.rejected.jsonl")));
}

TEST(tcp_source, pushes_back_on_its_sender_and_loses_nothing) {
  const std::string port = free_port();
  feed_run run(tcp_listener(port));
  const std::string line = "7," + std::string(9997, 'x') + "\n";
  std::string flood;
  while (flood.size() < 100'000'000) flood += line;
  const peer_socket client = peer_socket::connected_to(port);
  const std::size_t sent = client.send_until_full(flood);
  EXPECT_LT(sent, flood.size());
  const std::string expected = json_row(7, std::string(9997, 'x'));
  for (std::size_t i = 0; i < sent / line.size(); ++i) ASSERT_EQ(run.program.read_line(), expected);
  EXPECT_EQ(run.stop().output, "");
}

TEST(tcp_source, dials_again_and_infers_types_from_what_first_arrives) {
  const std::string port = free_port();
  feed_run run("[sources.in]\ntype = 'tcp'\nconnect = " + port + "\n" + printed("in"));
  run.program.read_errors_through("cannot reach tcp://127.0.0.1:" + port);
  for (const int id : {1, 2}) {
    peer_socket::listening_on(port).accept().send("id,name\n" + std::to_string(id) + ",a\n");
    EXPECT_EQ(run.program.read_line(), json_row(id, "a"));
  }
  EXPECT_TRUE(has(run.stop().errors, "2 rows read, 0 late, 0 rejected"));
}

TEST(feed_source, closes_windows_of_arrival_time_while_it_is_silent) {
  const std::string port = free_port();
  feed_run run(
      declared_source("type = 'tcp'\narrival_time = 'at'\nparsers = 2\nlisten = " + port) +
      "[queries.q]\nsql = \"SELECT sum(id) AS id, max(name) AS name FROM TUMBLE(\\\"in\\\", "
      "\\\"at\\\", INTERVAL '0.1' SECOND) GROUP BY window_start\"\n" +
      printed("q"));
  const peer_socket client = peer_socket::connected_to(port);
  for (int round = 0; round < 3; ++round) {
    client.send("1,a\n2,b\n");
    EXPECT_EQ(run.program.read_line(), json_row(3, "b"));
  }
  EXPECT_TRUE(has(run.stop().errors, "6 rows read, 0 late, 0 rejected"));
}

TEST(feed_reload, keeps_connections_and_their_half_lines) {
  const std::string in = free_port();
  const std::string out = free_port();
  const auto topology = [&](const std::string& columns) {
    return declared_source("type = 'tcp'\nlisten = " + in) + "[queries.q]\nsql = 'SELECT " +
           columns +
           " FROM \"in\"'\n[sinks.out]\ntype = 'tcp'\ninput = 'q'\nformat = 'csv'\nconnect = " +
           out;
  };
  const peer_socket server = peer_socket::listening_on(out);
  feed_run run(topology("id"));
  const peer_socket client = peer_socket::connected_to(in);
  client.send("1,a\n2,");
  peer_socket results = server.accept();
  EXPECT_EQ(results.read_line(), "id\n");
  EXPECT_EQ(results.read_line(), "1\n");
  run.folder.write("feed.toml", topology("name, id"));
  run.program.send_signal(SIGHUP);
  run.program.read_errors_through("kept");
  client.send("b\n");
  EXPECT_EQ(results.read_line(), "name,id\n");
  EXPECT_EQ(results.read_line(), "b,2\n");
  EXPECT_EQ(run.stop().status, 0);
}

TEST(feed_reload, mends_a_wrong_address_and_loses_no_row) {
  const std::string port = free_port();
  const peer_socket server = peer_socket::listening_on(port);
  feed_run run(sink_of_stdin("type = 'tcp'\nconnect = " + free_port()));
  run.program.offer("1,a\n", 10s);
  run.program.read_errors_through("cannot reach");
  run.folder.write("feed.toml", sink_of_stdin("type = 'tcp'\nconnect = " + port));
  run.program.send_signal(SIGHUP);
  peer_socket results = server.accept();
  EXPECT_EQ(results.read_line(), json_row(1, "a"));
  EXPECT_EQ(run.program.finish("2,b\n").status, 0);
  EXPECT_EQ(results.read_line(), json_row(2, "b"));
}

TEST(tcp_sink, holds_rows_while_its_peer_is_away_and_repeats_the_header) {
  const std::string port = free_port();
  feed_run run(sink_of_stdin("type = 'tcp'\nformat = 'csv'\nconnect = " + port));
  for (const std::string row : {"1,a\n", "2,b\n"}) {
    run.program.offer(row, 10s);
    run.program.read_errors_through("cannot reach");
    peer_socket results = peer_socket::listening_on(port).accept();
    EXPECT_EQ(results.read_line(), "id,name\n");
    EXPECT_EQ(results.read_line(), row);
    run.program.read_errors_through("reached");
  }
  EXPECT_EQ(run.stop().output, "");
}

TEST(tcp_sink, writes_every_row_once_to_a_slow_reader) {
  const std::string port = free_port();
  const peer_socket server = peer_socket::listening_on(port);
  const scratch_folder folder;
  const std::string name(3001, 'x');
  std::string rows;
  for (int id = 0; id < 6000; ++id) rows += json_row(id, name);
  process program(
      {.arguments = {"run",
                     folder.write("t.toml", sink_of_stdin("type = 'tcp'\nconnect = " + port))},
       .input_file = folder.write("rows.jsonl", rows)});
  peer_socket results = server.accept();
  for (int id = 0; id < 6000; ++id) ASSERT_EQ(results.read_line(), json_row(id, name));
  EXPECT_EQ(results.read_line(), "");
  EXPECT_EQ(program.wait().status, 0);
}

TEST(feed_sink, fails_at_the_end_if_it_cannot_deliver) {
  // `patience` is the first release's name for `timeout`.
  feed_run run(
      sink_of_stdin("type = 'tcp'\nformat = 'csv'\npatience = '300ms'\nconnect = " + free_port()));
  const process_result end = run.program.finish("1,\"a\nb\"\n2,b\n");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "gave up after 300ms; at least 2 rows were not delivered"));
  EXPECT_EQ(end.errors.find("cannot reach"), end.errors.rfind("cannot reach"));
}

TEST(feed_sink, waits_less_after_a_stop) {
  feed_run run(sink_of_stdin("type = 'tcp'\ntimeout = '1h'\nconnect = " + free_port()));
  run.program.offer("1,a\n", 10s);
  run.program.read_errors_through("cannot reach");
  EXPECT_TRUE(has(run.stop().errors, "gave up after 2s; at least 1 row was not delivered"));
}

TEST(follow_source, survives_absence_rotation_and_truncation) {
  feed_run run(declared_source("type = 'follow'\npath = 'app.log'") + printed("in"));
  const std::string log = run.folder.file("app.log");
  run.program.read_errors_through("cannot reach");
  append(log, "id,name\n1,a\n2,");
  EXPECT_EQ(run.program.read_line(), json_row(1, "a"));
  std::filesystem::rename(log, log + ".1");
  append(log, "");
  append(log + ".1", "b\n3,cut");
  append(log, "id,name\n4,d\n");
  EXPECT_EQ(run.program.read_line(), json_row(2, "b"));
  EXPECT_EQ(run.program.read_line(), json_row(4, "d"));
  run.folder.write("app.log", "id,name\n5,longer than before\n");
  EXPECT_EQ(run.program.read_line(), json_row(5, "longer than before"));
  EXPECT_TRUE(has(run.stop().errors, "5 rows read, 0 late, 1 rejected"));
  EXPECT_FALSE(std::filesystem::exists(run.folder.file("in.rejected.jsonl")));
}

TEST(http_source, takes_posts_and_refuses_the_rest) {
  const std::string port = free_port();
  ::setenv("FEED_TOKEN", "hush-hush", 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  feed_run run(declared_source("type = 'http'\ntoken_env = 'FEED_TOKEN'\nmax_body_bytes = 100\n"
                               "listen = " +
                               port) +
               printed("in"));
  const peer_socket silent = peer_socket::connected_to(port);
  const auto ask = [&](const char* method, const std::string& token, const std::string& body) {
    return http_client()
        .send({method, "http://127.0.0.1:" + port, {{"Authorization", "Bearer " + token}}, body})
        .status;
  };
  EXPECT_EQ(ask("POST", "hush-hush", "id,name\n1,a"), 202);
  EXPECT_EQ(ask("POST", "hush-hash", "2,b"), 401);
  EXPECT_EQ(ask("PUT", "hush-hush", "3,c"), 405);
  EXPECT_EQ(ask("POST", "hush-hush", "4," + std::string(200, 'd')), 413);
  EXPECT_EQ(ask("POST", "hush-hush", "5,\"open"), 202);
  EXPECT_EQ(ask("POST", "hush-hush", "shut\"\n"), 202);
  EXPECT_EQ(ask("POST", "hush-hush", "name,id\r\nf,6\r\n"), 202);
  const process_result end = run.stop();
  EXPECT_EQ(end.output, json_row(1, "a") + json_row(6, "f"));
  EXPECT_TRUE(has(end.errors, "4 rows read, 0 late, 2 rejected"));
  EXPECT_FALSE(has(end.errors, "hush"));
}

TEST(http_source, answers_503_under_back_pressure_and_handles_all_that_it_took) {
  const std::string port = free_port();
  feed_run run(declared_source("type = 'http'\nlisten = " + port) + printed("in"));
  peer_socket::connected_to(port);
  const std::string row = json_row(1, std::string(1'000'000, 'x'));
  const http_request post{"POST", "http://127.0.0.1:" + port, {}, row};
  std::size_t taken = 0;
  while (taken < 100 && http_client().send(post).status == 202) ++taken;
  EXPECT_LT(taken, 100U);
  EXPECT_EQ(run.stop().output.size(), taken * row.size());
}

/// Gives these answers in turn and then empty ones, and records the requests that it took.
class web_site {
 public:
  web_site(const std::string& port, std::vector<http_response> answers)
      : answers_(std::move(answers)),
        server_({.port = static_cast<std::uint16_t>(std::stoi(port))},
                [this](const http_request& request, const std::shared_ptr<http_reply>& reply) {
                  const std::lock_guard lock(mutex_);
                  const auto answer = next_ < answers_.size() ? answers_[next_++] : http_response();
                  if (answer.status == 200) taken_ += request.target + " " + request.body;
                  reply->send(answer);
                }) {}

  std::string taken() {
    const std::lock_guard lock(mutex_);
    return taken_;
  }

 private:
  std::mutex mutex_;
  std::vector<http_response> answers_;
  std::size_t next_ = 0;
  std::string taken_;
  http_server server_;
};

TEST(http_source, polls_through_a_restart) {
  const std::string port = free_port();
  feed_run run(declared_source("type = 'http'\nevery = '10ms'\nurl = 'http://127.0.0.1:" + port +
                               "/rows?key=hush'") +
               printed("in"));
  for (const int id : {1, 2}) {
    run.program.read_errors_through("cannot reach");
    const web_site site(port, {{500, {}, json_row(9, "z")}, {200, {}, json_row(id, "a")}});
    EXPECT_EQ(run.program.read_line(), json_row(id, "a"));
  }
  const process_result end = run.stop();
  EXPECT_EQ(end.status, 0);
  EXPECT_FALSE(has(end.errors, "hush"));
}

TEST(http_sink, posts_again_after_a_restart_and_fails_when_it_is_refused) {
  const std::string port = free_port();
  feed_run run(
      sink_of_stdin("type = 'http'\nformat = 'csv'\nurl = 'http://127.0.0.1:" + port + "/hush'"));
  for (const std::string row : {"1,a\n", "2,b\n"}) {
    run.program.offer(row, 10s);
    run.program.read_errors_through("cannot reach");
    web_site site(port, {{503}});
    run.program.read_errors_through("reached");
    EXPECT_EQ(site.taken(), "/hush id,name\n" + row);
  }
  const web_site site(port, {{403}});
  const process_result end = run.program.finish("3,c\n");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "status 403; at least 1 row was not delivered"));
  EXPECT_FALSE(has(end.errors, "hush"));
}

TEST(feed_settings, are_checked_without_a_socket_and_show_no_secret) {
  const std::string port = free_port();
  const peer_socket taken = peer_socket::listening_on(port);
  const scratch_folder folder;
  const std::string hook = "type = 'http'\nurl = 'http://127.0.0.1:" + port + "/hush'";
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"check", tcp_listener(port), 0, ""},
      {"run", tcp_listener(port), 2, "cannot listen on 127.0.0.1:" + port},
      {"check", tcp_listener("70000"), 2, "'listen' cannot be '70000'"},
      {"check", tcp_listener(port, "connect = 1"), 2, "give either 'listen' or 'connect'"},
      {"check", tcp_listener(port, "arrival_time = 'id'"), 2, "cannot name it 'id'"},
      {"check", "[sources.in]\ntype = 'tcp'\nlisten = " + port, 2, "declare them with 'columns'"},
      {"explain", sink_of_stdin(hook), 0, "sends jsonl to http://127.0.0.1:" + port},
      {"run", sink_of_stdin(hook + "\ntoken_env = 'hush'"), 2, "'token_env' names is not set"},
      {"check", sink_of_stdin(hook + "\ntimeout = '1s'\npatience = '2s'"), 2, "give only one"},
      {"check", sink_of_stdin("type = 'http'\nurl = 'http://me:hush@127.0.0.1/'"), 2,
       "'url' cannot hold a user or a password"},
      {"check", sink_of_stdin("type = 'tcp'\nconnect = 'me:hush@127.0.0.1:1'"), 2,
       "'connect' cannot hold a user or a password"}};
  for (const auto& [command, topology, status, message] : cases) {
    const process_result end = run_cep({{command, folder.write("t.toml", topology)}});
    EXPECT_EQ(end.status, status) << topology << end.errors;
    EXPECT_TRUE(has(end.output + end.errors, message));
    EXPECT_FALSE(has(end.output + end.errors, "hush"));
  }
}

}  // namespace
}  // namespace cep::test
