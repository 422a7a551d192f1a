// librdkafka's mock cluster, with one broker on the loopback address.
#pragma once

#ifdef CEP_HAS_RDKAFKA

#include <memory>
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
  }

  rd_kafka_mock_cluster_t* get() const { return cluster_.get(); }
  std::string address() const { return rd_kafka_mock_cluster_bootstraps(get()); }
  /// With three partitions.
  void add_topic(const std::string& name) const {
    rd_kafka_mock_topic_create(get(), name.c_str(), 3, 1);
  }
  /// The mock aborts if it cannot have its port back, so that is held while it is down.
  void set_up(bool is_up) {
    if (is_up) {
      rd_kafka_mock_broker_set_up(get(), 1);
      held_port_.reset();
    } else {
      rd_kafka_mock_broker_set_down(get(), 1);
      // NOLINTNEXTLINE(modernize-make-unique): a socket cannot be moved
      held_port_.reset(
          new peer_socket(peer_socket::holding(address().substr(address().rfind(':') + 1))));
    }
  }

 private:
  std::unique_ptr<peer_socket> held_port_;
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> owner_{nullptr, rd_kafka_destroy};
  std::unique_ptr<rd_kafka_mock_cluster_t, void (*)(rd_kafka_mock_cluster_t*)> cluster_{
      nullptr, rd_kafka_mock_cluster_destroy};
};

}  // namespace cep::test

#endif
