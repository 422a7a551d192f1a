// The sink that publishes each row to an MQTT broker.

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/mqtt/mqtt_client.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/connectors/sink/receipts.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_MOSQUITTO

constexpr std::size_t max_unacknowledged_rows = 1000;

/// Of a PUBLISH of MQTT 5 with QoS 1, whose topic and message have this size. libmosquitto 2.0
/// counts a few bytes less before it takes one than before it sends it, and aborts if the two
/// disagree.
std::size_t packet_bytes(std::size_t size) {
  // The topic's length, the message's id, and an empty list of properties.
  const std::size_t rest = size + 5;
  // Its type, and the length of the rest at seven bits to a byte.
  return 1 + (static_cast<std::size_t>(std::bit_width(rest)) + 6) / 7 + rest;
}

/// Empty if a row can be published there.
std::string flaw_in_topic(const std::string& topic) {
  if (topic.empty()) return "the row has no topic";
  const bool is_sound =
      mosquitto_pub_topic_check2(topic.data(), topic.size()) == MOSQ_ERR_SUCCESS &&
      mosquitto_validate_utf8(topic.data(), static_cast<int>(topic.size())) == MOSQ_ERR_SUCCESS;
  return is_sound ? "" : "its topic cannot be " + in_quotes(topic);
}

class mqtt_publisher final : public sink_client {
 public:
  mqtt_publisher(mqtt_peer peer, back_off& link) : peer_(std::move(peer)), link_(link) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    if (const std::size_t bytes = receipts_.collect(rows); bytes > 0) return bytes;
    // Nothing is sent between rows, so after a long pause the broker has hung up.
    const auto now = std::chrono::steady_clock::now();
    if (now - std::exchange(last_used_, now) > std::chrono::seconds(keep_alive_seconds)) hang_up();
    try {
      if (!client_ && !connect(stop)) return 0;
      publish(rows);
      client_->work_until([&] { return under_way_.empty() || !busy_cause_.empty(); }, stop);
      if (!busy_cause_.empty()) {
        client_->work_until([&] { return under_way_.empty(); }, stop);
        throw peer_error(busy_cause_);
      }
    } catch (const peer_error& error) {
      const std::string cause = explain(error);
      hang_up();
      if (const std::size_t bytes = receipts_.collect(rows); bytes > 0) return bytes;
      throw peer_error(cause);
    }
    return receipts_.collect(rows);
  }

 private:
  struct sent_row {
    receipt* answer = nullptr;
    std::size_t size = 0;
  };

  /// Only version 5 tells of a row that is denied, so each connection asks for it first.
  bool connect(const std::stop_token& stop) {
    try {
      return connect_by(MQTT_PROTOCOL_V5, stop);
    } catch (const peer_error&) {
      if (!client_ || !client_->may_lack_version) throw;
    }
    if (!connect_by(MQTT_PROTOCOL_V311, stop)) return false;
    if (!std::exchange(has_warned_of_version_, true)) {
      link_.warn(peer_.name() +
                 " lacks MQTT 5, so it may drop a row that it denies without a word");
    }
    return true;
  }

  bool connect_by(int version, const std::stop_token& stop) {
    mqtt_client& client = client_.emplace(peer_, version);
    client.on_acknowledged = std::bind_front(&mqtt_publisher::note_answer, this);
    return client.work_until([&] { return client.is_connected; }, stop);
  }

  void hang_up() {
    client_.reset();
    under_way_.clear();
    receipts_.forget_unanswered();
    busy_cause_.clear();
    largest_taken_ = 0;
  }

  /// A broker may hang up on a row that is too large, and the receipts of those around it would be
  /// lost. So a row that is larger than any it has taken goes alone.
  void publish(payload rows) {
    while (!rows.text.empty() && under_way_.size() < max_unacknowledged_rows) {
      const std::uint64_t number = number_of(rows);
      const row_address& address = address_of(rows);
      const std::string& topic = address.topic.empty() ? peer_.topic : address.topic;
      const std::string_view message = rows.take_message();
      const std::size_t size = topic.size() + message.size();
      const bool goes_alone = size > largest_taken_;
      if (goes_alone && !under_way_.empty()) return;
      receipt* const answer = receipts_.open(number);
      if (answer == nullptr) continue;
      std::string refusal = flaw_in_topic(topic);
      if (packet_bytes(size) > std::min(client_->max_packet_bytes, MQTT_MAX_PAYLOAD)) {
        refusal = "the row is larger than the broker allows";
      }
      if (!refusal.empty()) {
        *answer = {true, refusal};
        return;
      }
      int id = 0;
      client_->check(mosquitto_publish(client_->get(), &id, topic.c_str(),
                                       static_cast<int>(message.size()), message.data(),
                                       at_least_once, false));
      under_way_.emplace(id, sent_row{answer, size});
      if (goes_alone) return;
    }
  }

  void note_answer(int id, int reason) {
    const auto found = under_way_.extract(id);
    if (!found) return;
    const auto [answer, size] = found.mapped();
    if (reason < MQTT_RC_UNSPECIFIED) {
      *answer = {true};
      largest_taken_ = std::max(largest_taken_, size);
    } else if (reason == MQTT_RC_QUOTA_EXCEEDED || reason == MQTT_RC_PACKET_ID_IN_USE) {
      busy_cause_ = mosquitto_reason_string(reason);
    } else {
      *answer = {true, fmt::format("it answered '{}'", mosquitto_reason_string(reason))};
    }
  }

  /// If the connection broke on a row that went alone, that row may be to blame.
  std::string explain(const peer_error& error) const {
    const std::size_t size = under_way_.empty() ? 0 : under_way_.begin()->second.size;
    if (size <= largest_taken_) return error.what();
    return fmt::format("{}, at a message of {} bytes", error.what(), size);
  }

  mqtt_peer peer_;
  back_off& link_;
  receipts receipts_;
  /// By the ids of their messages.
  std::map<int, sent_row> under_way_;
  /// Of a topic and a message together, on this connection.
  std::size_t largest_taken_ = 0;
  /// Why the broker has turned a row down for now.
  std::string busy_cause_;
  bool has_warned_of_version_ = false;
  std::optional<mqtt_client> client_;
  std::chrono::steady_clock::time_point last_used_;
};

sink_client_plan plan_mqtt_sink(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_pub_topic_check);
  return {peer.name(),
          [peer](back_off& link) { return std::make_unique<mqtt_publisher>(peer, link); }};
}

#else

sink_client_plan plan_mqtt_sink(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }

#endif

}  // namespace

void add_mqtt_sink(registry& types) {
  types.add_sink(feed_sink_type("mqtt", "Publishes each row to an MQTT topic.",
                                mqtt_peer_settings(), plan_mqtt_sink,
                                {.tells_refusals = true, .has_topics = true}));
}

}  // namespace cep
