// The HTTP server and client, against each other and against raw sockets on loopback.
#include <future>
#include <thread>

#include <gtest/gtest.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "actors/connectors/http/reply_buffer.hpp"
#include "actors/connectors/http/url.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/server/scripted_server.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
using test::failure_of;
using test::loopback_socket;
using reply_pointer = std::shared_ptr<http_reply>;

void echo(const http_request& request, const reply_pointer& reply) {
  if (request.target == "/throw") throw std::runtime_error("broken");
  if (request.target == "/drop") return;
  reply->send(text_response(200, request.method + " " + request.target + " " + request.body));
}

http_request get(const http_server& server, const std::string& path = "/") {
  return {"GET", "http://127.0.0.1:" + std::to_string(server.port()) + path};
}

/// Leaves its one request for the test to answer.
struct waiting_server {
  explicit waiting_server(http_server_options options = {})
      : server(std::move(options), [this](const http_request&, const reply_pointer& reply) {
          asked.set_value(reply);
        }) {}

  std::promise<reply_pointer> asked;
  std::future<reply_pointer> question = asked.get_future();
  http_server server;
};

TEST(http, carries_a_large_body_both_ways) {
  const http_server server({}, echo);
  http_request request = get(server, "/a?b=c#d");
  request.method = "POST";
  request.body.assign(900'000, 'x');
  const http_response response = http_client().send(request);
  EXPECT_EQ(response.status, 200U);
  EXPECT_TRUE(response.body == "POST /a?b=c " + request.body);
  EXPECT_EQ(find_header(response.headers, "content-type"), "text/plain; charset=utf-8");

  http_client modest({.max_body_bytes = 1000});
  EXPECT_EQ(failure_of(modest, request), "the body is longer than 1000 bytes");
}

TEST(http, answers_pipelined_and_chunked_requests_in_order) {
  const http_server server({}, echo);
  const std::string answers =
      loopback_socket(server.port())
          .say(
              "POST /1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
              "GET /2 HTTP/1.1\r\nConnection: close\r\n\r\n")
          .read_to_end();
  EXPECT_NE(answers.find("POST /1 abcHTTP/1.1 200 OK"), std::string::npos) << answers;
  EXPECT_TRUE(answers.ends_with("GET /2 ")) << answers;
}

TEST(http, refuses_bad_requests_and_goes_on) {
  const http_server server({.max_header_bytes = 1000, .max_body_bytes = 10}, echo);
  std::string many_headers;
  for (int i = 0; i < 200; ++i) many_headers += "A: bcdefg\r\n";
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"GET /" + std::string(5000, 'x'), "431"},
      {"GET / HTTP/1.1\r\n" + many_headers + "\r\n", "431"},
      {"POST / HTTP/1.1\r\nContent-Length: 11\r\n\r\n", "413"},
      {chunked + "6\r\nabcdef\r\n6\r\nabcdef\r\n0\r\n\r\n", "413"},
      {chunked + "1;" + std::string(5000, 'x'), "431"},
      {"hello there\r\n\r\n", "400"},
      {"GET /throw HTTP/1.1\r\n\r\n", "500"}};
  for (const auto& [request, status] : cases) {
    const std::string answer = loopback_socket(server.port()).say(request).read_to_end();
    EXPECT_EQ(answer.substr(0, 12), "HTTP/1.1 " + status) << request.substr(0, 60);
  }
  http_client client;
  EXPECT_EQ(failure_of(client, get(server, "/drop")),
            "the connection closed before the answer was whole");
  EXPECT_EQ(client.send(get(server)).body, "GET / ");
}

TEST(http, closes_a_client_that_falls_silent) {
  const http_server server({.timeout = 50ms}, echo);
  EXPECT_EQ(loopback_socket(server.port()).read_to_end(), "");
  EXPECT_EQ(loopback_socket(server.port()).say("GET / HT").read_to_end(), "");
}

TEST(http, gives_a_silent_clients_place_to_a_new_one) {
  const http_server server({.max_connections = 1, .timeout = 1h}, echo);
  const loopback_socket silent(server.port());
  EXPECT_EQ(http_client().send(get(server)).status, 200U);
  EXPECT_EQ(silent.read_to_end(), "");
}

TEST(http, turns_clients_away_while_every_connection_is_being_answered) {
  waiting_server slow({.max_connections = 1});
  const loopback_socket first(slow.server.port());
  first.say("GET / HTTP/1.0\r\n\r\n");
  const reply_pointer reply = slow.question.get();
  EXPECT_EQ(loopback_socket(slow.server.port()).read_to_end().substr(0, 12), "HTTP/1.1 503");
  reply->send(text_response(200, "at last"));
  EXPECT_TRUE(first.read_to_end().ends_with("at last"));
}

TEST(http, streams_chunks_as_they_are_written) {
  waiting_server feed;
  std::promise<void> first_arrived;
  std::string seen;
  auto answer = std::async(std::launch::async, [&] {
    return http_client().send(get(feed.server), [&](std::string_view piece) {
      if (seen.empty()) first_arrived.set_value();
      seen += piece;
      return true;
    });
  });
  const reply_pointer reply = feed.question.get();
  reply->start({});
  EXPECT_TRUE(reply->write("one,"));
  EXPECT_EQ(first_arrived.get_future().wait_for(30s), std::future_status::ready);
  reply->finish("two");
  EXPECT_EQ(answer.get().body, "");
  EXPECT_EQ(seen, "one,two");
}

TEST(http, holds_only_so_much_for_a_client_that_does_not_read_and_sees_it_go) {
  waiting_server feed({.max_unsent_bytes = 1000});
  reply_pointer reply;
  {
    const loopback_socket deaf(feed.server.port());
    deaf.say("GET / HTTP/1.1\r\n\r\n");
    reply = feed.question.get();
    reply->start({});
    int written = 0;
    while (written < 1000 && reply->write(std::string(100'000, 'x'))) ++written;
    EXPECT_LT(written, 1000);
    EXPECT_TRUE(reply->connected());
  }
  for (int i = 0; i < 3000 && reply->connected(); ++i) std::this_thread::sleep_for(10ms);
  EXPECT_FALSE(reply->connected());
}

TEST(http, gives_up_at_the_deadline_or_when_cancelled) {
  waiting_server mute;
  http_client hasty({.timeout = 50ms});
  EXPECT_EQ(failure_of(hasty, get(mute.server)), "no whole answer within 50 ms");

  waiting_server other;
  http_client patient({.timeout = std::nullopt});
  auto failure =
      std::async(std::launch::async, [&] { return failure_of(patient, get(other.server)); });
  const reply_pointer kept = other.question.get();
  patient.cancel();
  EXPECT_EQ(failure.get(), "the request was cancelled");
  EXPECT_EQ(failure_of(patient, get(other.server)), "the request was cancelled");
}

TEST(http, refuses_a_header_that_would_not_stay_one) {
  const http_server server({}, echo);
  for (const http_headers& wrong : {http_headers{{"A", "b\r\nC: d"}}, http_headers{{"A B", "c"}}}) {
    EXPECT_THROW(http_client().send({"GET", get(server).target, wrong}), http_error);
    EXPECT_THROW(whole_response({200, wrong}, true, true), http_error);
  }
}

TEST(http, frames_replies_by_length_or_in_chunks) {
  EXPECT_EQ(whole_response({404, {{"A", "b"}}, "no"}, true, true),
            "HTTP/1.1 404 Not Found\r\nA: b\r\nConnection: keep-alive\r\n"
            "Content-Length: 2\r\n\r\nno");
  EXPECT_EQ(whole_response({200, {}, "for HEAD"}, false, false),
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 8\r\n\r\n");
  EXPECT_EQ(whole_response({204, {}, "x"}, false, true),
            "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(continue_response(), "HTTP/1.1 100 Continue\r\n\r\n");

  const http_server server({}, [](const http_request&, const reply_pointer& reply) {
    reply->start({});
    reply->write("seventeen letters");
    reply->write("");
    reply->finish("z");
  });
  EXPECT_EQ(loopback_socket(server.port()).say("GET / HTTP/1.1\r\n\r\n").read_to_end(),
            "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
            "11\r\nseventeen letters\r\n1\r\nz\r\n0\r\n\r\n");
}

TEST(urls, name_a_server_or_are_refused) {
  const http_origin origin = origin_of("https://[::1]?a[]=b|%");
  EXPECT_EQ(origin.host, "[::1]");
  EXPECT_EQ(origin.port, 443U);
  EXPECT_TRUE(origin_of("http://A_b").is_same_server(origin_of("http://a_b:80/c@d")));
  const http_origin numbered = origin_of("http://10.0.0.1.example:81");
  EXPECT_EQ(numbered.host, "10.0.0.1.example");
  EXPECT_EQ(numbered.port, 81U);
  EXPECT_EQ(origin_of("http://[fe80::1%eth0]:81/%5D").authority, "[fe80::1%eth0]:81");
  for (const char* wrong :
       {"ftp://h/", "http://", "http://h:0/", "http://h:70000", "http://h:99999", "http://h:x",
        "http://h:8x", "http://[::1]x", "http://[::1", "http://1.2.3.4@h", "http://u:p@h/",
        "http://h/a b", "http://h/\r\n"}) {
    EXPECT_THROW(origin_of(wrong), http_error) << wrong;
  }
}

TEST(urls, are_known_to_be_loopback_by_name_or_address) {
  for (const std::string host :
       {"LocalHost", "a.localhost.", "127.9.8.7", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"}) {
    EXPECT_TRUE(origin_of("http://" + host).is_loopback) << host;
  }
  for (const std::string host :
       {"localhost.invalid", "127.0.0.1.invalid", "192.0.2.1", "[::2]", "[::ffff:192.0.2.1]"}) {
    EXPECT_FALSE(origin_of("http://" + host).is_loopback) << host;
  }
}

TEST(urls, carry_any_bytes_in_a_query_whether_they_were_encoded_or_not) {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  EXPECT_EQ(query_value("/t?xs=1&s=" + percent_encoded(every_byte) + "&z", "s"), every_byte);
  for (const std::string raw : {"%4", "%", "%zz", "a[0]", "a b", "caf\xC3\xA9", "a=b?#{|}"}) {
    EXPECT_EQ(query_value("/[ ]?s=" + raw + "&s=second", "s"), raw);
  }
  EXPECT_EQ(query_value("/t?s=a+b%2B", "s"), "a b+");
  EXPECT_EQ(query_value("/t?a&&s", "s"), "");
  EXPECT_EQ(query_value("/s=1", "s"), std::nullopt);
}

}  // namespace
}  // namespace cep
