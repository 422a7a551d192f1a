// Each source into each sink that has a peer, through every kind of fault.
#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "actors/connectors/http/http_server.hpp"
#include "tests/feeds/mock_kafka.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/feeds/source_faults.hpp"
#include "tests/support/checkpoints.hpp"

#ifdef CEP_HAS_RDKAFKA

namespace cep::test {
namespace {

/// mosquitto, with TLS and a login for `cep`, and a plain port for the other party.
class secured_broker {
 public:
  secured_broker() {
    write_certificate(folder_.file("own"));
    EXPECT_TRUE(run_in_shell("mosquitto_passwd -c -b " + folder_.file("logins") + " me hush"));
    ::setenv("PAIR_PASSWORD", "hush",
             1);  // NOLINT(concurrency-mt-unsafe): no other thread reads it
    // libmosquitto leaks an object of OpenSSL's if two clients make their first connections at
    // once.
    ::setenv("LSAN_OPTIONS", "detect_leaks=0", 1);  // NOLINT(concurrency-mt-unsafe)
    folder_.write("conf",
                  "per_listener_settings true\nuser root\nlog_dest none\nmax_queued_messages 0\n"
                  "persistence true\npersistence_location " +
                      folder_.path().string() +
                      "/\n"
                      "listener " +
                      plain_ +
                      " 127.0.0.1\nallow_anonymous true\n"
                      "listener " +
                      secured_ + " 127.0.0.1\npassword_file " + folder_.file("logins") +
                      "\ncertfile " + folder_.file("own.crt") + "\nkeyfile " +
                      folder_.file("own.key") + "\n");
    set_up(true);
  }

  /// It saves its sessions when it goes down.
  void set_up(bool is_up) {
    program_.reset();
    if (!is_up) return;
    program_.emplace(std::vector<std::string>{installed("mosquitto"), "-c", folder_.file("conf")},
                     SIGTERM);
    peer_socket::connected_to(plain_);
  }

  faulty_source source() const {
    EXPECT_TRUE(run_in_shell(client("sub -E -c -i in -t in")));
    const auto publish = [this](const std::string& rows) {
      return run_in_shell(client("pub -t in -s") + " 2>/dev/null <" + folder_.write("rows", rows));
    };
    return {settings() + "client_id = 'in'\ntopic = 'in'", publish, true, guarantee::at_least_once};
  }

  faulty_sink sink() {
    EXPECT_TRUE(run_in_shell(client("sub -E -c -i out -t out")));
    const auto received = [this] {
      // The subscriber begins after the last outage, and the broker has kept its messages.
      if (!subscriber_) {
        subscriber_.emplace(std::vector<std::string>{
            "/bin/sh", "-c",
            "exec " + client("sub -c -i out -t out") + " >>" + folder_.write("got", "")});
      }
      return read_file(folder_.file("got"));
    };
    return {settings() + "topic = 'out'", received, guarantee::at_least_once};
  }

 private:
  std::string client(const std::string& words) const {
    return "mosquitto_" + words + " -q 1 -h 127.0.0.1 -p " + plain_;
  }

  std::string settings() const {
    return "type = 'mqtt'\nbroker = 'localhost:" + secured_ + "'\nca_file = '" +
           folder_.file("own.crt") + "'\nuser = 'me'\npassword_env = 'PAIR_PASSWORD'\n";
  }

  scratch_folder folder_;
  std::string plain_ = free_port();
  std::string secured_ = free_port();
  std::optional<peer_program> program_;
  std::optional<peer_program> subscriber_;
};

/// A webhook that leaves out the keys which it has seen.
class keyed_hook {
 public:
  void set_up(bool is_up) { is_up_ = is_up; }

  faulty_sink sink() {
    const auto received = [this] {
      const std::lock_guard lock(mutex_);
      std::string all;
      for (const auto& each : bodies_) all += each.second + "\n";
      return all;
    };
    return {"type = 'http'\nbody = 'object'\nurl = 'http://127.0.0.1:" +
                std::to_string(server_.port()) + "'",
            received};
  }

 private:
  void take(const http_request& request, const std::shared_ptr<http_reply>& reply) {
    if (!is_up_) return reply->send({503});
    const std::lock_guard lock(mutex_);
    bodies_.emplace(find_header(request.headers, "Idempotency-Key").value_or(""), request.body);
    reply->send({});
  }

  std::atomic<bool> is_up_ = true;
  std::mutex mutex_;
  std::map<std::string, std::string> bodies_;
  http_server server_{{}, std::bind_front(&keyed_hook::take, this)};
};

/// The peers of one run. Only those that it needs are started.
class pair_peers {
 public:
  faulty_source join(const std::string& from, const std::string& to, const scratch_folder& folder) {
    faulty_source made = source(from, folder);
    made.sink = sink(to);
    if (kafka_ || mqtt_ || hook_) made.set_peers_up = std::bind_front(&pair_peers::set_up, this);
    return made;
  }

 private:
  faulty_source source(const std::string& type, const scratch_folder& folder) {
    if (type == "http") return faulty_posts(true);
    if (type == "tcp") return faulty_tcp(true);
    if (type == "follow") return faulty_followed_file(folder, true);
    if (type == "pipe") return faulty_pipe(folder, true);
    if (type == "mqtt") return mqtt().source();
    const std::string settings = kafka_settings("in") + "group = 'g'";
    return {settings, [this](const std::string& rows) {
              return run_in_shell(
                  kcat("-P -X enable.idempotence=true -X sticky.partitioning.linger.ms=0 -t in") +
                  " 2>/dev/null <" + files_.write("rows", rows));
            }};
  }

  faulty_sink sink(const std::string& type) {
    if (type == "http") return hook_.emplace().sink();
    if (type == "mqtt") return mqtt().sink();
    if (type == "kafka") {
      return {kafka_settings("out") + "key = ['id']", [this] {
                return output_of_shell(kcat("-C -e -o beginning -X fetch.wait.max.ms=10 -t out"));
              }};
    }
    // A TCP sink promises nothing if its peer goes down, so this one stays up.
    const std::string port = free_port();
    collector_.emplace(declared_source("type = 'tcp'\nlisten = " + port) +
                       "[sinks.got]\ntype = 'file'\ninput = 'in'\npath = '" +
                       files_.write("got.jsonl", "") + "'\n");
    return {"type = 'tcp'\nconnect = " + port,
            [this] { return read_file(files_.file("got.jsonl")); }, guarantee::at_least_once};
  }

  void set_up(bool is_up) {
    if (kafka_) kafka_->set_up(is_up);
    if (mqtt_) mqtt_->set_up(is_up);
    if (hook_) hook_->set_up(is_up);
  }

  secured_broker& mqtt() { return mqtt_ ? *mqtt_ : mqtt_.emplace(); }

  std::string kafka_settings(const std::string& topic) {
    const mock_kafka& cluster = kafka_ ? *kafka_ : kafka_.emplace();
    cluster.add_topic(topic);
    brokers_ = cluster.address();
    return "type = 'kafka'\nbrokers = '" + brokers_ + "'\ntopic = '" + topic + "'\n";
  }

  std::string kcat(const std::string& flags) const {
    return "timeout 30 kcat -q -b " + brokers_ + " " + flags;
  }

  scratch_folder files_;
  std::string brokers_;
  std::optional<mock_kafka> kafka_;
  std::optional<secured_broker> mqtt_;
  std::optional<keyed_hook> hook_;
  std::optional<feed_run> collector_;
};

class each_pair : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

INSTANTIATE_TEST_SUITE_P(
    faults, each_pair,
    testing::Combine(testing::Values("http", "tcp", "follow", "pipe", "mqtt", "kafka"),
                     testing::Values("http", "tcp", "mqtt", "kafka")),
    [](const auto& pair) { return std::get<0>(pair.param) + "_to_" + std::get<1>(pair.param); });

TEST_P(each_pair, keeps_its_guarantees) {
  if (installed("mosquitto").empty() || installed("kcat").empty())
    GTEST_SKIP() << "no mosquitto or kcat";
  std::optional<pair_peers> peers;
  expect_guarantee(
      [&](const scratch_folder& folder) {
        return peers.emplace().join(std::get<0>(GetParam()), std::get<1>(GetParam()), folder);
      },
      1);
}

}  // namespace
}  // namespace cep::test

#endif
