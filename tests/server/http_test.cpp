// The HTTP server and client, against each other and against raw sockets on loopback.
#include <csignal>
#include <future>
#include <thread>

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "actors/connectors/http/url_query.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/support/paths.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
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

std::string failure_of(http_client& client, const http_request& request) {
  try {
    return "no failure: " + client.send(request).body;
  } catch (const http_error& error) {
    return error.what();
  }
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

TEST(http, reads_urls_and_refuses_what_would_break_a_request) {
  const http_url url = parse_url("https://[::1]?a=b");
  EXPECT_EQ(url.host + " " + url.port + " " + url.target, "::1 443 /?a=b");
  for (const char* wrong : {"ftp://h/", "http://", "http://h:0/", "http://h:70000", "http://u:p@h/",
                            "http://h/a b", "http://h/\r\n"}) {
    EXPECT_THROW(parse_url(wrong), http_error) << wrong;
  }
  EXPECT_THROW(header_lines({{"A", "b\r\nC: d"}}), http_error);
  EXPECT_THROW(header_lines({{"A B", "c"}}), http_error);

  const std::string odd = "a&b=c %+\xC3\xA9";
  EXPECT_EQ(query_value("/t?xs=1&s=" + percent_encoded(odd) + "&z", "s"), odd);
  EXPECT_EQ(query_value("/t?s=%4", "s"), "%4");
  EXPECT_EQ(query_value("/s=1", "s"), std::nullopt);
}

/// Answers one connection on loopback, under a new self-signed certificate for `name`.
class tls_server {
 public:
  explicit tls_server(const std::string& name) {
    std::signal(SIGPIPE, SIG_IGN);
    certify(name);
    sockaddr_in place = test::loopback_address(0);
    socklen_t size = sizeof place;
    auto* general = reinterpret_cast<sockaddr*>(&place);
    EXPECT_TRUE(bind(listener_, general, size) == 0 && listen(listener_, 1) == 0 &&
                getsockname(listener_, general, &size) == 0);
    port_ = ntohs(place.sin_port);
    thread_ = std::thread([this] { answer(); });
  }

  ~tls_server() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
    SSL_CTX_free(context_);
  }

  tls_server(const tls_server&) = delete;
  tls_server& operator=(const tls_server&) = delete;

  std::string certificate_file() const { return folder_.file("certificate.pem"); }
  http_request request() const { return {"GET", "https://localhost:" + std::to_string(port_)}; }

 private:
  void certify(const std::string& name) {
    EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
    X509* certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_NAME* subject = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(certificate, subject);
    X509_sign(certificate, key, nullptr);
    BIO* file = BIO_new_file(certificate_file().c_str(), "w");
    PEM_write_bio_X509(file, certificate);
    BIO_free(file);
    SSL_CTX_use_certificate(context_, certificate);
    SSL_CTX_use_PrivateKey(context_, key);
    X509_free(certificate);
    EVP_PKEY_free(key);
  }

  void answer() {
    const int connection = accept(listener_, nullptr, nullptr);
    if (connection < 0) return;
    SSL* session = SSL_new(context_);
    SSL_set_fd(session, connection);
    std::array<char, 1024> request{};
    if (SSL_accept(session) == 1 && SSL_read(session, request.data(), request.size()) > 0) {
      const std::string response = "HTTP/1.0 200 OK\r\n\r\nsecret";
      SSL_write(session, response.data(), static_cast<int>(response.size()));
      SSL_shutdown(session);
    }
    SSL_free(session);
    close(connection);
  }

  test::scratch_folder folder_;
  SSL_CTX* context_ = SSL_CTX_new(TLS_server_method());
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::uint16_t port_ = 0;
  std::thread thread_;
};

TEST(https, trusts_only_a_known_certificate_with_the_right_name) {
  const tls_server good("localhost");
  EXPECT_EQ(http_client({.ca_file = good.certificate_file()}).send(good.request()).body, "secret");

  const tls_server misnamed("elsewhere.example");
  http_client trusting({.ca_file = misnamed.certificate_file()});
  EXPECT_EQ(failure_of(trusting, misnamed.request()),
            "the server's certificate is not trusted: hostname mismatch");

  const tls_server unknown("localhost");
  http_client plain;
  EXPECT_EQ(failure_of(plain, unknown.request()),
            "the server's certificate is not trusted: self-signed certificate");
}

}  // namespace
}  // namespace cep
