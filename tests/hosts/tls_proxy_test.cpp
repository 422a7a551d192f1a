// Who gets past a node's port, and what a coordinator says of a node that it cannot use.
#include "actors/cluster/tls_proxy.hpp"

#include <filesystem>
#include <list>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "actors/cluster/greeting.hpp"
#include "tests/hosts/tallies.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// Whether the node says anything to a TLS client that checks nothing, shows the certificate in
/// that file if one is named, and then greets it.
bool answers_tls_client(std::uint16_t port, const std::string& cert) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  if (!cert.empty()) {
    EXPECT_EQ(SSL_CTX_use_certificate_chain_file(context.get(), cert.c_str()), 1);
    EXPECT_EQ(SSL_CTX_use_PrivateKey_file(context.get(), cert.c_str(), SSL_FILETYPE_PEM), 1);
  }
  const loopback_socket connection(port);
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls.get(), connection.descriptor());
  std::string frame(tls_proxy::greeting_bytes, 'x');
  const auto size = static_cast<int>(frame.size());
  return SSL_connect(tls.get()) == 1 && SSL_write(tls.get(), frame.data(), size) == size &&
         SSL_read(tls.get(), frame.data(), size) > 0;
}

class tls_proxies : public testing::Test {
 protected:
  void write_topology(const std::string& input = "in.csv") const {
    folder.write("in.csv", tally_rows(0, 2000));
    folder.write("t.toml",
                 nodes.tables() + tally_topology(input, "-") + thread_on("second", "'sums'"));
  }

  process_result run_with(const std::string& setting) const {
    write_topology();
    return run_cep({{"run", "t.toml", "--set", setting}, folder.path()});
  }

  scratch_folder folder;
  node_set nodes{{"second", "third"}};
};

TEST_F(tls_proxies, refuse_strangers_while_the_run_goes_on) {
  write_topology("-");
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer(tally_rows(0, 1500), 60s);
  const std::string header = cep.read_line();
  const std::uint16_t port = nodes.port("second");

  std::list<loopback_socket> silent;
  for (int i = 0; i < 200; ++i) silent.emplace_back(port);
  EXPECT_TRUE(answers_tls_client(port, nodes.cert("third")));
  EXPECT_FALSE(answers_tls_client(port, ""));
  EXPECT_FALSE(answers_tls_client(
      port, folder.write("foreign.pem", make_certificate(make_authority(), "coordinator"))));
  std::mt19937 random(1);
  for (int i = 0; i < 50; ++i) {
    std::string noise(random() % 3000 + 32, '\0');
    for (char& each : noise) each = static_cast<char>(random());
    loopback_socket(port).say(noise);
  }
  EXPECT_EQ(silent.back().read_to_end(), "");
  nodes.at("second").read_errors_through("refused a connection from 127.0.0.1");

  const process_result result = cep.finish(tally_rows(1500, 3000));
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(header + result.output, tally_results(3));
}

TEST_F(tls_proxies, let_only_the_coordinator_start_a_run_and_only_one) {
  const peer_address address{"127.0.0.1", nodes.port("second")};
  const auto refusal = [&](const std::string& holder) -> std::string {
    tls_proxy own(read_credentials(nodes.cert(holder)));
    try {
      greet(own, address, "second", {1, host_id::coordinator, host_id{1}, 1s});
    } catch (const dial_error& error) {
      return error.what();
    }
    return "welcome";
  };
  EXPECT_THAT(refusal("third"), HasSubstr("only the coordinator's certificate"));
  write_topology("-");
  process cep({{"run", "t.toml"}, folder.path()});
  cep.offer(tally_rows(0, 1500), 60s);
  cep.read_line();
  EXPECT_EQ(refusal("coordinator"), "it is serving another run");
}

TEST_F(tls_proxies, may_open_after_the_run_has_started) {
  nodes.kill("second");
  write_topology();
  process cep({{"run", "t.toml"}, folder.path()});
  cep.read_errors_through("waiting for the node 'second'");
  nodes.restart("second");
  EXPECT_EQ(cep.finish().output, tally_results(2));
}

TEST_F(tls_proxies, that_are_missing_are_named) {
  nodes.kill("second");
  const process_result result = run_with("cluster.wait=100ms");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(
      result.errors,
      HasSubstr(fmt::format("cannot reach the node 'second' at 127.0.0.1:{}: Connection refused",
                            nodes.port("second"))));
}

TEST_F(tls_proxies, of_another_version_are_named) {
  tls_proxy older(read_credentials(nodes.cert("second")));
  const std::uint16_t port = older.listen(
      {"127.0.0.1", 0}, [](auto&, auto&, auto&) { return "cep 0.0.1"; }, [](auto&) {});
  const process_result result = run_with(fmt::format("nodes.second.address={}", port));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("the node 'second'"));
  EXPECT_THAT(result.errors, HasSubstr("of another version: cep 0.0.1"));

  tls_proxy newer(read_credentials(nodes.cert("coordinator")));
  EXPECT_EQ(newer.dial({"127.0.0.1", nodes.port("second")}, "second", "cep 99.0.0 1 0 1 1").answer,
            version_answer());
}

TEST_F(tls_proxies, with_the_wrong_certificate_are_named) {
  EXPECT_THAT(run_with(fmt::format("nodes.second.address={}", nodes.port("third"))).errors,
              HasSubstr("the certificate there is that of 'third'"));
  const std::string foreign =
      folder.write("foreign.pem", make_certificate(make_authority(), "coordinator"));
  EXPECT_THAT(run_with("cluster.cert=" + foreign).errors, HasSubstr("must be from one authority"));
  const process_result result = run_with("cluster.cert=none.pem");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("--local-nodes"));
}

TEST(certs, are_private_and_are_added_to_but_never_replaced) {
  namespace fs = std::filesystem;
  const scratch_folder folder;
  ASSERT_EQ(run_cep({{"certs", source_path("config/soccer/two-hosts.toml")}, folder.path()}).status,
            0);
  const std::string second = read_file(folder.file("certs/second.pem"));
  ASSERT_EQ(run_cep({{"certs", "second", "third"}, folder.path()}).status, 0);
  EXPECT_EQ(read_file(folder.file("certs/second.pem")), second);
  const std::string third = read_file(folder.file("certs/third.pem"));
  const auto authority_in = [](const std::string& pem) {
    return pem.substr(pem.rfind("-----BEGIN"));
  };
  EXPECT_EQ(authority_in(third), authority_in(second));
  for (const auto& each : fs::directory_iterator(folder.file("certs"))) {
    EXPECT_EQ(each.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
  EXPECT_EQ(run_cep({{"certs", "../elsewhere"}, folder.path()}).status, 2);
  for (const char* unfit : {"certs/authority.pem", "certs/coordinator.pem", "none.pem"}) {
    EXPECT_EQ(run_cep({{"node", "--listen", "0", "--cert", unfit}, folder.path()}).status, 2)
        << unfit;
  }
}

}  // namespace
}  // namespace cep::test
