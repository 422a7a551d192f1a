#include <utility>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/kafka/kafka_client.hpp"
#include "actors/connectors/peer_settings.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_RDKAFKA

class kafka_producer final : public sink_client {
 public:
  kafka_producer(const kafka_peer& peer, std::string key, back_off& link)
      : key_(std::move(key)), client_(RD_KAFKA_PRODUCER, peer, link) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    const std::size_t size = rows.text.size();
    while (!rows.text.empty()) {
      std::string row(rows.take_message());
      if (rd_kafka_produce(client_.topic(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, row.data(),
                           row.size(), key_.data(), key_.size(), nullptr) != 0) {
        throw run_error(rd_kafka_err2str(rd_kafka_last_error()));
      }
    }
    while (rd_kafka_flush(client_.get(), kafka_step_millis) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (stop.stop_requested()) return 0;
    }
    if (client_.refusal() == RD_KAFKA_RESP_ERR_NO_ERROR) return size;
    throw run_error(rd_kafka_err2str(client_.refusal()));
  }

 private:
  /// One key for all rows keeps them on one partition, and so in order.
  std::string key_;
  kafka_client client_;
};

sink_client_plan plan_kafka_sink(const stage_setup& setup) {
  const kafka_peer peer = kafka_peer_of(setup, {{"enable.idempotence", "true"},
                                                {"message.timeout.ms", "0"},
                                                {"queue.buffering.max.messages", "1000000"}});
  return {peer.name, [peer, key = setup.name](back_off& link) {
            return std::make_unique<kafka_producer>(peer, key, link);
          }};
}

#else

sink_client_plan plan_kafka_sink(const stage_setup& setup) { refuse_unbuilt(setup, "librdkafka"); }

#endif

}  // namespace

void add_kafka_sink(registry& types) {
  types.add_sink(feed_sink_type("kafka", "Writes each row to a Kafka topic.", kafka_peer_settings(),
                                plan_kafka_sink));
}

}  // namespace cep
