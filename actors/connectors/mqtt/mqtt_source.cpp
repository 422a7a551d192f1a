#include <utility>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/mqtt/mqtt_client.hpp"
#include "actors/connectors/peer_settings.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_MOSQUITTO

class mqtt_subscriber final : public feed_reader {
 public:
  mqtt_subscriber(mqtt_peer peer, feed_queue& queue) : peer_(std::move(peer)), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    back_off broker(peer_.name(), std::bind_front(&feed_queue::warn, &queue_));
    do {
      try {
        mqtt_client client(peer_);
        // To wait here would only make the broker drop messages, and it would not say how many.
        client.on_message = [this](std::string text) {
          if (!queue_.offer_message(std::move(text))) queue_.count_drop();
        };
        if (!client.work_until([&] { return client.is_connected; }, stop)) return;
        client.check(
            mosquitto_subscribe(client.get(), nullptr, peer_.topic.c_str(), at_least_once));
        if (client.work_until([&] { return client.is_subscribed; }, stop)) broker.succeeded();
        client.work_until([] { return false; }, stop);
      } catch (const peer_error& error) {
        broker.failed(error.what());
      }
    } while (broker.pause(stop));
  }

 private:
  mqtt_peer peer_;
  feed_queue& queue_;
};

feed_plan plan_mqtt_source(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_sub_topic_check);
  return {peer.name(),
          [peer](feed_queue& queue) { return std::make_unique<mqtt_subscriber>(peer, queue); }};
}

#else

feed_plan plan_mqtt_source(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }

#endif

}  // namespace

void add_mqtt_source(registry& types) {
  types.add_source(feed_source_type("mqtt", "Subscribes to an MQTT topic.", mqtt_peer_settings(),
                                    plan_mqtt_source));
}

}  // namespace cep
