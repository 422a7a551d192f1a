// What the TCP and HTTP listeners take: TLS, gzip, and a token however its scheme is spelt.
#include <csignal>
#include <cstdlib>
#include <memory>

#include <openssl/ssl.h>

#include "actors/connectors/http/http_client.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

using owned_bio = std::unique_ptr<BIO, decltype(&BIO_free_all)>;

/// Sends the text and closes, having read nothing but the handshake.
void send_over_tls(const std::string& port, const std::string& text) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  const owned_bio link(BIO_new_ssl_connect(context.get()), BIO_free_all);
  std::string address = "127.0.0.1:" + port;
  BIO_ctrl(link.get(), BIO_C_SET_CONNECT, 0, address.data());
  const int size = static_cast<int>(text.size());
  EXPECT_EQ(BIO_write(link.get(), text.data(), size), size);
}

class listeners : public testing::Test {
 protected:
  listeners() {
    write_certificate(files.file("first"));
    write_certificate(files.file("second"));
  }

  std::string source(const std::string& type, const std::string& more) const {
    return declared_source("type = '" + type + "'\nlisten = " + port + "\n" + more);
  }

  std::string certified(const std::string& certificate, const std::string& key) const {
    return "cert_file = '" + files.file(certificate + ".crt") + "'\nkey_file = '" +
           files.file(key + ".key") + "'\n";
  }

  /// Over TLS, if it is given a certificate to trust.
  unsigned post(const http_headers& headers, const std::string& body,
                const std::string& trusted = "") const {
    peer_socket::connected_to(port);
    const std::string url = (trusted.empty() ? "http://127.0.0.1:" : "https://localhost:") + port;
    return http_client({.ca_file = trusted.empty() ? "" : files.file(trusted + ".crt")})
        .send({"POST", url, headers, body})
        .status;
  }

  scratch_folder files;
  std::string port = free_port();
};

TEST_F(listeners, take_rows_over_tls_and_none_in_clear) {
  feed_run run(source("tcp", certified("first", "first")) + printed("in"));
  peer_socket::connected_to(port).send("1,in clear\n");
  run.program.read_errors_through("its TLS failed");
  const std::string name(40'000, 'x');
  send_over_tls(port, "2," + name + "\n3,cut");
  EXPECT_EQ(run.program.read_line(), json_row(2, name));
  run.program.read_errors_through("cut off before its end");
  EXPECT_TRUE(has(run.stop().errors, "2 rows read, 0 late, 1 rejected"));
}

TEST_F(listeners, resume_with_another_certificate_and_token) {
  const scratch_folder folder;
  const std::string name(100'000, 'x');
  std::uint64_t rows = 0;
  for (const std::string own : {"first", "second"}) {
    const std::string other = own == "first" ? "second" : "first";
    ::setenv(own.c_str(), own.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no thread runs
    process program(
        checkpointed(folder, source("http", certified(own, own) + "token_env = '" + own + "'")));
    EXPECT_EQ(post({{"Authorization", "Bearer " + other}}, "9,z", own), 401U);
    EXPECT_THROW(post(bearer_headers(own), "9,z", other), http_error);
    EXPECT_THROW(post(bearer_headers(own), "9,z"), http_error);
    EXPECT_EQ(post({{"Authorization", "bEARER " + own}}, "1," + name, own), 202U);
    await_checkpoint(folder.file("state"), ++rows);
    program.send_signal(SIGTERM);
    EXPECT_EQ(program.wait().status, 0);
  }
  EXPECT_TRUE(read_file(folder.file("out.jsonl")) == json_row(1, name) + json_row(1, name));
}

TEST_F(listeners, take_a_renewed_certificate_and_another_token_at_a_reload) {
  for (const char* name : {"old", "new"}) ::setenv(name, name, 1);  // NOLINT(concurrency-mt-unsafe)
  const auto topology = [&](const std::string& token) {
    return source("http", certified("first", "first") + "token_env = '" + token + "'") +
           printed("in");
  };
  feed_run run(topology("old"));
  const auto reload_and_post = [&](const std::string& token, int id) {
    run.folder.write("feed.toml", topology(token));
    run.program.send_signal(SIGHUP);
    run.program.read_errors_through("reloaded");
    await_that([&] {
      try {
        return post(bearer_headers(token), std::to_string(id) + ",a", "first") == 202;
      } catch (const http_error&) {
        return false;
      }
    });
    EXPECT_EQ(run.program.read_line(), json_row(id, "a"));
  };
  EXPECT_EQ(post(bearer_headers("old"), "1,a", "first"), 202U);
  EXPECT_EQ(run.program.read_line(), json_row(1, "a"));
  reload_and_post("new", 2);
  EXPECT_EQ(post(bearer_headers("old"), "9,z", "first"), 401U);
  write_certificate(files.file("first"));
  reload_and_post("new", 3);
  files.write("first.key", "no key");
  reload_and_post("new", 4);
  const process_result end = run.stop();
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "keeps the credentials that it has"));
}

TEST_F(listeners, take_gzip_only_whole_and_within_the_limit) {
  feed_run run(source("http", "max_body_bytes = 1000") + printed("in"));
  const auto packed = [](const std::string& text) {
    const buffer<char> frame = gzip_frame(text);
    return std::string(frame.data(), frame.size());
  };
  const http_headers gzip{{"Content-Encoding", "GZip"}};
  const std::string name(998, 'x');
  const std::string fits = packed("1," + name);
  EXPECT_EQ(post(gzip, packed("22," + name)), 413U);
  EXPECT_EQ(post(gzip, fits.substr(0, fits.size() - 1)), 400U);
  EXPECT_EQ(post({{"Content-Encoding", "br"}}, fits), 415U);
  EXPECT_EQ(post(gzip, fits), 202U);
  EXPECT_EQ(run.stop().output, json_row(1, name));
}

TEST_F(listeners, refuse_a_certificate_that_they_cannot_use) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {source("tcp", certified("first", "second")), "as the certificate's key"},
      {source("http", certified("third", "first")), "No such file"},
      {source("http", "key_file = 'a'"), "'key_file' applies only with 'cert_file'"},
      {declared_source("type = 'tcp'\ncert_file = 'a'\nconnect = " + port),
       "'cert_file' applies only with 'listen'"}};
  for (const auto& [topology, message] : cases) {
    const process_result end = feed_run(topology + printed("in")).program.wait();
    EXPECT_EQ(end.status, 2);
    EXPECT_TRUE(has(end.errors, message));
  }
}

}  // namespace
}  // namespace cep::test
