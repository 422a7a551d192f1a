// librdkafka's mock cluster, with one broker on the loopback address.
#pragma once

#ifdef CEP_HAS_RDKAFKA

#include <memory>
#include <optional>
#include <string>

#include <librdkafka/rdkafka.h>
// It needs the header above.
#include <librdkafka/rdkafka_mock.h>

#include "tests/feeds/peers.hpp"

namespace cep::test {

class mock_kafka {
 public:
  mock_kafka() {
    rd_kafka_conf_t* config = rd_kafka_conf_new();
    rd_kafka_conf_set(config, "log_level", "0", nullptr, 0);
    owner_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, config, nullptr, 0));
    cluster_.reset(rd_kafka_mock_cluster_new(owner_.get(), 1));
    const std::string real = rd_kafka_mock_cluster_bootstraps(get());
    relay_.emplace(real.substr(real.rfind(':') + 1));
  }

  rd_kafka_mock_cluster_t* get() const { return cluster_.get(); }
  std::string address() const { return "127.0.0.1:" + relay_->port(); }
  /// With three partitions.
  void add_topic(const std::string& name) const {
    rd_kafka_mock_topic_create(get(), name.c_str(), 3, 1);
  }
  /// The mock itself stays up. To go down it closes its port and binds it anew, and it aborts if a
  /// child process that is just being started still holds the old socket.
  void set_up(bool is_up) { relay_->set_up(is_up); }

 private:
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> owner_{nullptr, rd_kafka_destroy};
  std::unique_ptr<rd_kafka_mock_cluster_t, void (*)(rd_kafka_mock_cluster_t*)> cluster_{
      nullptr, rd_kafka_mock_cluster_destroy};
  std::optional<kafka_relay> relay_;
};

}  // namespace cep::test

#endif
