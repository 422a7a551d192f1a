// The HTTP client, and the feeds that use it, against servers that cut off, redirect and compress.
#include "actors/connectors/http/http_client.hpp"

#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actors/server/run_file.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "tests/server/scripted_server.hpp"
#include "tests/support/process.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string whole_answer(const std::string& body, const std::string& fields = "") {
  return "HTTP/1.1 200 OK\r\nConnection: close\r\n" + fields +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

std::string redirect_answer(int status, const std::string& location) {
  return "HTTP/1.1 " + std::to_string(status) + " Elsewhere\r\nLocation: " + location +
         "\r\nConnection: close\r\nContent-Length: 5\r\n\r\nmoved";
}

std::string gzipped(const std::string& text) {
  const buffer<char> frame = gzip_frame(text);
  return {frame.data(), frame.size()};
}

http_client client_for(const scripted_server& server) {
  return http_client(
      {.ca_file = server.url().starts_with("https") ? server.certificate_file() : ""});
}

std::string failure_at(const scripted_server& server) {
  http_client client = client_for(server);
  return failure_of(client, {"GET", server.url()});
}

TEST(http_client, takes_no_answer_that_was_cut_off_at_any_byte) {
  const std::string chunked =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n1\n\r\n2\r\n2\n\r\n0\r\n\r\n";
  // The chunk of no bytes says that the body is whole; the line end after it adds nothing.
  for (const auto& [whole, spare] : {std::pair(whole_answer("1\n2\n"), 0U), {chunked, 2U}}) {
    server_script script;
    for (std::size_t size = 0; size < whole.size() - spare; ++size) {
      script.answers.push_back(whole.substr(0, size));
    }
    script.answers.push_back(whole);
    const scripted_server server(script);
    for (std::size_t size = 0; size < whole.size() - spare; ++size) {
      EXPECT_THAT(failure_at(server), Not(StartsWith("no failure"))) << whole.substr(0, size);
    }
    EXPECT_EQ(failure_at(server), "no failure: 1\n2\n");
  }
}

TEST(http_client, takes_a_tls_body_without_a_length_only_if_tls_was_closed) {
  const std::string unmeasured = "HTTP/1.0 200 OK\r\n\r\n1\n2";
  EXPECT_EQ(failure_at(scripted_server({{unmeasured}, "localhost"})), "no failure: 1\n2");

  const std::string measured = whole_answer("1\n23\n");
  const scripted_server rude(
      {.answers = {unmeasured, measured.substr(0, measured.size() - 2), measured},
       .certified_name = "localhost",
       .closes_tls = false});
  EXPECT_THAT(failure_at(rude), Not(StartsWith("no failure")));
  EXPECT_THAT(failure_at(rude), Not(StartsWith("no failure")));
  EXPECT_EQ(failure_at(rude), "no failure: 1\n23\n");
}

TEST(http_client, trusts_only_a_known_certificate_with_the_right_name) {
  EXPECT_THAT(failure_at(scripted_server({{whole_answer("secret")}, "elsewhere.example"})),
              AllOf(StartsWith("the server's certificate is not trusted"), HasSubstr("host name")));

  const scripted_server unknown({{whole_answer("secret")}, "localhost"});
  http_client plain;
  EXPECT_THAT(
      failure_of(plain, {"GET", unknown.url()}),
      AllOf(StartsWith("the server's certificate is not trusted"), HasSubstr("self-signed")));
  EXPECT_EQ(failure_at(unknown), "no failure: secret");
}

TEST(http_client, refuses_what_is_not_http_or_has_an_endless_header) {
  std::string fields;
  while (fields.size() < 70'000) fields += "A: " + std::string(100, 'b') + "\r\n";
  const scripted_server server({{"1,a\n2,b\n", whole_answer("", fields)}});
  EXPECT_EQ(failure_at(server), "the answer is not HTTP");
  EXPECT_EQ(failure_at(server), "the answer's header is too long");
}

TEST(http_client, sends_a_url_and_headers_as_written_over_one_connection) {
  const std::string answer = "HTTP/1.1 204 No Content\r\n\r\n";
  const scripted_server server({.answers = {answer, answer}, .keeps_connection = true});
  const std::string target = "/a/../{b}?c[0]=d|%zz&e=%20";
  http_client client;
  client.send({"POST", server.url() + target, {{"Empty", ""}, {"Odd", "%s; x"}}, {"a\0b", 3}});
  client.send({"GET", server.url()});
  EXPECT_THAT(server.requests(), ElementsAre(AllOf(StartsWith("POST " + target + " HTTP/1.1\r\n"),
                                                   HasSubstr("\r\nEmpty:\r\nOdd: %s; x\r\n"),
                                                   EndsWith(std::string("\r\n\r\na\0b", 7))),
                                             AllOf(StartsWith("GET / "), Not(HasSubstr("Odd")),
                                                   EndsWith("\r\n\r\n"))));
}

TEST(http_client, follows_redirects_and_keeps_the_token_from_other_servers) {
  const scripted_server other({{redirect_answer(303, "/d"), whole_answer("rows")}});
  const scripted_server first(
      {{redirect_answer(301, "b c\xC3\xA9"), redirect_answer(302, other.url() + "/c")}});
  EXPECT_EQ(http_client().send({"GET", first.url() + "/a/", bearer_headers("hush")}).body, "rows");
  EXPECT_THAT(first.requests(),
              ElementsAre(HasSubstr("Bearer hush"),
                          AllOf(StartsWith("GET /a/b%20c%"), HasSubstr("Bearer hush"))));
  EXPECT_THAT(other.requests(), ElementsAre(Not(HasSubstr("hush")), Not(HasSubstr("hush"))));
}

TEST(http_client, follows_no_redirect_for_ever_or_to_a_file_or_out_of_tls) {
  const scripted_server circle({std::vector(20, redirect_answer(302, "/"))});
  EXPECT_EQ(failure_at(circle), "it redirects more than 5 times");
  EXPECT_EQ(circle.requests().size(), 6U);

  const scratch_folder folder;
  EXPECT_EQ(
      failure_at(scripted_server({{redirect_answer(302, "file://" + folder.write("f", "1"))}})),
      "its redirect cannot be followed: a URL must start with http:// or https://");
  EXPECT_EQ(failure_at(scripted_server({{redirect_answer(308, circle.url())}, "localhost"})),
            "it redirects from https:// to http://");
}

TEST(http_client, redirects_a_post_only_with_its_body) {
  for (const int status : {301, 302, 303, 307, 308}) {
    const scripted_server server({{redirect_answer(status, "/b"), whole_answer("")}});
    const http_response answer = http_client().send({"POST", server.url(), {}, "1,a\n"});
    EXPECT_EQ(answer.status, status >= 307 ? 200 : status);
    EXPECT_EQ(server.requests().size(), status >= 307 ? 2U : 1U);
    EXPECT_THAT(server.requests().back(), AllOf(StartsWith("POST "), EndsWith("1,a\n")));
  }
}

TEST(http_client, reads_gzip_only_whole_and_within_the_limit) {
  const std::string text(100'000, 'x');
  const std::string packed = gzipped(text);
  const std::string field = "Content-Encoding: gzip\r\n";
  const scripted_server server(
      {{whole_answer(packed, field), whole_answer(packed, field),
        "HTTP/1.0 200 OK\r\n" + field + "\r\n" + packed.substr(0, packed.size() - 10),
        whole_answer("?", "Content-Encoding: br\r\n")}});
  EXPECT_TRUE(http_client().send({"GET", server.url()}).body == text);
  EXPECT_THAT(server.requests().at(0), HasSubstr("Accept-Encoding: gzip\r\n"));
  http_client modest({.max_body_bytes = 99'999});
  EXPECT_EQ(failure_of(modest, {"GET", server.url()}), "the body is longer than 99999 bytes");
  EXPECT_THAT(failure_at(server), StartsWith("the gzip data"));
  EXPECT_EQ(failure_at(server), "the body is compressed as 'br', and not as gzip");
}

TEST(http_client, passes_on_what_a_body_handler_throws) {
  const scripted_server server({{whole_answer("rows")}});
  const auto refuse = [](std::string_view) -> bool { throw std::domain_error("no"); };
  EXPECT_THROW(http_client().send({"GET", server.url()}, refuse), std::domain_error);
}

/// Runs topologies with a proxy in their environment.
class http_feeds : public testing::Test {
 protected:
  http_feeds() {
    setenv("CEP_RUNTIME_DIR", folder.file("runs").c_str(), 1);
    setenv("http_proxy", proxy.url().c_str(), 1);
  }
  ~http_feeds() override {
    for (const char* name : {"CEP_RUNTIME_DIR", "http_proxy", "SSL_CERT_FILE"}) unsetenv(name);
  }

  process_setup polling(const std::string& url, const std::string& every = "1h") const {
    return copying("type = 'http'\nevery = '" + every + "'\nurl = '" + url + "'",
                   "type = 'file'\npath = '-'");
  }

  process_setup posting(const std::string& url) const {
    return copying("type = 'file'\npath = '-'", "type = 'http'\nurl = '" + url + "'");
  }

  process_setup copying(const std::string& source, const std::string& sink) const {
    return {{"run", folder.write("a.toml", "[sources.in]\ncolumns = ['id BIGINT']\n" + source +
                                               "\n[sinks.out]\ninput = 'in'\n" + sink)}};
  }

  static std::string row(int id) { return "{\"id\":" + std::to_string(id) + "}\n"; }

  scratch_folder folder;
  scripted_server proxy{{{whole_answer(row(7))}}};
};

TEST_F(http_feeds, use_the_proxy_for_another_host_and_control_commands_do_not) {
  process run(polling("http://feed.invalid/rows"));
  EXPECT_EQ(run.read_line(), row(7));
  for (int i = 0; i < 3000 && find_runs().empty(); ++i) std::this_thread::sleep_for(10ms);
  EXPECT_THAT(run_cep({{"status"}}).output, HasSubstr("ACTOR"));
  EXPECT_THAT(proxy.requests(), ElementsAre(StartsWith("GET http://feed.invalid/rows HTTP/1.1")));
}

TEST_F(http_feeds, reach_loopback_without_the_proxy) {
  const scripted_server site({{whole_answer(gzipped(row(1)), "Content-Encoding: gzip\r\n")}});
  process run(polling(site.url()));
  EXPECT_EQ(run.read_line(), row(1));
}

TEST_F(http_feeds, take_no_row_from_an_answer_that_was_cut_off) {
  const scripted_server site({.answers = {"HTTP/1.0 200 OK\r\n\r\n" + row(1), whole_answer(row(2))},
                              .certified_name = "localhost",
                              .closes_tls = false});
  setenv("SSL_CERT_FILE", site.certificate_file().c_str(), 1);
  process run(polling(site.url(), "10ms"));
  EXPECT_EQ(run.read_line(), row(2));
  run.send_signal(SIGINT);
  EXPECT_THAT(run.wait().errors,
              AllOf(HasSubstr("cannot reach"), testing::ContainsRegex("in: 1 rows? read")));
}

TEST_F(http_feeds, wait_after_an_error_as_every_and_retry_after_say) {
  const auto refusal = [](const std::string& fields) {
    return "HTTP/1.1 429 Later\r\nConnection: close\r\nContent-Length: 0\r\n" + fields + "\r\n";
  };
  const scripted_server hourly({{refusal(""), whole_answer(row(1))}});
  const scripted_server busy({{refusal("Retry-After: 3600\r\n"), whole_answer(row(1))}});
  process by_setting(polling(hourly.url()));
  by_setting.read_errors_through("status 429");
  process by_header(polling(busy.url(), "1ms"));
  by_header.read_errors_through("status 429");
  // This one backs off three times, which the others would have done by then.
  const scripted_server eager({{refusal(""), refusal(""), refusal(""), whole_answer(row(1))}});
  EXPECT_EQ(process(polling(eager.url(), "1ms")).read_line(), row(1));
  EXPECT_EQ(hourly.requests().size(), 1U);
  EXPECT_EQ(busy.requests().size(), 1U);
}

TEST(http_client, reads_retry_after_as_seconds_or_a_date) {
  const auto wait_for = [](const char* text) {
    return retry_after({503, {{"retry-after", text}}});
  };
  EXPECT_EQ(wait_for("120"), 120s);
  EXPECT_EQ(wait_for("Fri, 31 Dec 2100 23:59:59 GMT"), 24h);
  for (const char* text : {"Wed, 21 Oct 2015 07:28:00 GMT", "-5", "soon", ""}) {
    EXPECT_EQ(wait_for(text), 0s) << text;
  }
}

TEST_F(http_feeds, post_once_to_a_server_that_gives_its_status_and_hangs_up) {
  const scripted_server hook({.answers = std::vector<std::string>(2, "HTTP/1.0 200 OK\r\n\r\nthan"),
                              .certified_name = "localhost",
                              .closes_tls = false});
  setenv("SSL_CERT_FILE", hook.certificate_file().c_str(), 1);
  const process_result end = run_cep(posting(hook.url()), row(1));
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_THAT(hook.requests(), ElementsAre(EndsWith(row(1))));
}

TEST_F(http_feeds, fail_at_a_redirect_that_would_drop_the_rows) {
  const scripted_server hook({{redirect_answer(302, "/login"), whole_answer("welcome")}});
  const process_result end = run_cep(posting(hook.url()), row(1));
  EXPECT_EQ(end.status, 1);
  EXPECT_THAT(end.errors, HasSubstr("status 302; at least 1 row was not delivered"));
}

}  // namespace
}  // namespace cep::test
