#include <utility>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/mqtt/mqtt_client.hpp"
#include "actors/connectors/peer_settings.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_MOSQUITTO

constexpr std::size_t max_unacknowledged_rows = 1000;

class mqtt_publisher final : public sink_client {
 public:
  explicit mqtt_publisher(mqtt_peer peer) : peer_(std::move(peer)) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    // Nothing is sent between rows, so after a long pause the broker has hung up.
    const auto now = std::chrono::steady_clock::now();
    if (now - std::exchange(last_used_, now) > std::chrono::seconds(keep_alive_seconds)) {
      client_.reset();
    }
    try {
      return publish(rows, stop);
    } catch (const peer_error&) {
      client_.reset();
      throw;
    }
  }

 private:
  std::size_t publish(payload rows, const std::stop_token& stop) {
    mqtt_client& client = client_ ? *client_ : client_.emplace(peer_);
    if (!client.work_until([&] { return client.is_connected; }, stop)) return 0;
    const std::size_t size = rows.text.size();
    while (!rows.text.empty() && client.unacknowledged.size() < max_unacknowledged_rows) {
      const std::string_view row = rows.take_message();
      int id = 0;
      client.check(mosquitto_publish(client.get(), &id, peer_.topic.c_str(),
                                     static_cast<int>(row.size()), row.data(), at_least_once,
                                     false));
      client.unacknowledged.insert(id);
    }
    const bool is_done = client.work_until([&] { return client.unacknowledged.empty(); }, stop);
    return is_done ? size - rows.text.size() : 0;
  }

  mqtt_peer peer_;
  std::optional<mqtt_client> client_;
  std::chrono::steady_clock::time_point last_used_;
};

sink_client_plan plan_mqtt_sink(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_pub_topic_check);
  return {peer.name(),
          [peer](back_off& /*link*/) { return std::make_unique<mqtt_publisher>(peer); }};
}

#else

sink_client_plan plan_mqtt_sink(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }

#endif

}  // namespace

void add_mqtt_sink(registry& types) {
  types.add_sink(feed_sink_type("mqtt", "Publishes each row to an MQTT topic.",
                                mqtt_peer_settings(), plan_mqtt_sink));
}

}  // namespace cep
