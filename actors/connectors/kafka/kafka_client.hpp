// What the Kafka source and sink share: their settings, and a client of librdkafka.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#ifdef CEP_HAS_RDKAFKA
#include <librdkafka/rdkafka.h>
#endif

#include "cep/connector.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::vector<setting_spec> kafka_peer_settings();

#ifdef CEP_HAS_RDKAFKA

inline constexpr int kafka_step_millis = 50;
/// The longest wait for an answer that a stop cannot cut short.
inline constexpr int kafka_answer_millis = 1000;

template <class T>
using kafka_handle = std::unique_ptr<T, void (*)(T*)>;
using kafka_properties = std::map<std::string, std::string>;

struct kafka_peer {
  std::string name;
  std::string topic;
  kafka_properties properties;
  location where;
};

/// `properties` are those that the connector depends on. Each throws user_error.
kafka_peer kafka_peer_of(const stage_setup& setup, kafka_properties properties);
kafka_handle<rd_kafka_conf_t> configure(const kafka_peer& peer);

/// A consumer or a producer. librdkafka reconnects by itself; this only hears of its troubles.
class kafka_client {
 public:
  kafka_client(rd_kafka_type_t type, const kafka_peer& peer, back_off& link) : link_(link) {
    auto config = configure(peer);
    rd_kafka_conf_set_opaque(config.get(), this);
    rd_kafka_conf_set_log_cb(config.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
    rd_kafka_conf_set_error_cb(config.get(), [](rd_kafka_t*, int, const char* why, void* self) {
      static_cast<kafka_client*>(self)->link_.failed(printable(why));
    });
    if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(config.get(), tell_of_delivery);
    std::array<char, 512> cause{};
    handle_.reset(rd_kafka_new(type, config.get(), cause.data(), cause.size()));
    if (!handle_) throw user_error(printable(cause.data()), peer.where);
    // The client owns it now.
    std::ignore = config.release();
    if (peer.topic.empty()) return;
    topic_.reset(rd_kafka_topic_new(get(), peer.topic.c_str(), nullptr));
    if (!topic_) throw user_error("'topic' cannot be " + in_quotes(peer.topic), peer.where);
  }

  rd_kafka_t* get() const { return handle_.get(); }
  rd_kafka_topic_t* topic() const { return topic_.get(); }

  /// Asks where a partition of its topic begins and ends, and waits only a moment for each answer.
  rd_kafka_resp_err_t find_bounds(std::int32_t partition, std::int64_t& low,
                                  std::int64_t& high) const;

  /// For a producer. It is called while the client is flushed.
  std::function<void(const rd_kafka_message_t&)> on_delivery;

 private:
  static void tell_of_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* sent, void* self) {
    static_cast<kafka_client*>(self)->on_delivery(*sent);
  }

  back_off& link_;
  kafka_handle<rd_kafka_t> handle_{nullptr, [](rd_kafka_t* client) {
                                     // Closing a consumer would wait for a broker that may be gone.
                                     rd_kafka_destroy_flags(client,
                                                            RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
                                   }};
  kafka_handle<rd_kafka_topic_t> topic_{nullptr, rd_kafka_topic_destroy};
};

#endif

}  // namespace cep
