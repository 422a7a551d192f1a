// What the MQTT source and sink share: their settings, and a connection by libmosquitto.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <poll.h>

#ifdef CEP_HAS_MOSQUITTO
#include <mosquitto.h>
#include <mqtt_protocol.h>
#endif

#include "actors/connectors/peer_settings.hpp"
#include "cep/connector.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::vector<setting_spec> mqtt_peer_settings();

#ifdef CEP_HAS_MOSQUITTO

inline constexpr int at_least_once = 1;
inline constexpr int keep_alive_seconds = 30;
inline constexpr int mqtt_step_millis = 50;

struct mqtt_peer {
  peer_address broker;
  std::string topic;
  std::string client_id;
  std::string user;
  std::optional<std::string> password;
  std::string ca_file;

  std::string name() const { return "mqtt://" + broker.text() + "/" + printable(topic); }
};

/// Throws user_error.
mqtt_peer mqtt_peer_of(const stage_setup& setup, int (*check_topic)(const char*));

/// One connection to a broker. Its calls throw peer_error, after which it is of no more use.
class mqtt_client {
 public:
  explicit mqtt_client(const mqtt_peer& peer, int version = MQTT_PROTOCOL_V311) {
    static std::once_flag once;
    std::call_once(once, mosquitto_lib_init);
    // The broker keeps the session of a client that has a name, and its messages while it is away.
    const bool is_named = !peer.client_id.empty();
    handle_.reset(mosquitto_new(is_named ? peer.client_id.c_str() : nullptr, !is_named, this));
    if (!handle_) throw run_error("'client_id' is not valid");
    mosquitto_int_option(get(), MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_int_option(get(), MOSQ_OPT_PROTOCOL_VERSION, version);
    set_callbacks();
    if (!peer.user.empty()) {
      check(mosquitto_username_pw_set(get(), peer.user.c_str(),
                                      peer.password ? peer.password->c_str() : nullptr));
    }
    uses_tls_ = !peer.ca_file.empty();
    if (uses_tls_ &&
        mosquitto_tls_set(get(), peer.ca_file.c_str(), nullptr, nullptr, nullptr, nullptr) != 0) {
      throw run_error("cannot read " + in_quotes(peer.ca_file));
    }
    check(mosquitto_connect_async(get(), peer.broker.host.c_str(), peer.broker.port,
                                  keep_alive_seconds));
  }

  ~mqtt_client() {
    if (is_connected) mosquitto_disconnect(get());
  }
  mqtt_client(const mqtt_client&) = delete;
  mqtt_client& operator=(const mqtt_client&) = delete;

  mosquitto* get() const { return handle_.get(); }

  /// Sends and receives, until the condition holds or there is a stop.
  template <class Condition>
  bool work_until(const Condition& holds, const std::stop_token& stop) {
    while (!holds() && !stop.stop_requested()) {
      // With TLS, libmosquitto takes a failed connection for a handshake that is still under way.
      pollfd link{mosquitto_socket(get()), 0, 0};
      const bool has_failed = uses_tls_ && !is_connected && ::poll(&link, 1, 0) == 1;
      check(mosquitto_loop(get(), mqtt_step_millis, 1));
      if (has_failed && !is_connected) throw peer_error("the connection was refused or reset");
    }
    return holds();
  }

  void check(int code) {
    if (code == MOSQ_ERR_SUCCESS && refusal_.empty()) return;
    // Some brokers hang up on a version that they lack, and do not answer.
    if (code == MOSQ_ERR_CONN_LOST && !is_connected && refusal_.empty()) may_lack_version = true;
    std::string cause =
        code == MOSQ_ERR_ERRNO ? std::generic_category().message(errno) : mosquitto_strerror(code);
    if (!refusal_.empty()) cause = refusal_;
    if (cause.ends_with('.')) cause.pop_back();
    throw peer_error(cause);
  }

  bool is_connected = false;
  bool is_subscribed = false;
  bool may_lack_version = false;
  /// The broker's limit on a packet, if it has named one.
  std::uint32_t max_packet_bytes = MQTT_MAX_PAYLOAD;
  /// Takes a message's id, and the reason code of the broker's answer.
  std::function<void(int id, int reason)> on_acknowledged;
  std::function<void(const mosquitto_message&)> on_message;

 private:
  static mqtt_client& self(void* client) { return *static_cast<mqtt_client*>(client); }

  void set_callbacks() {
    mosquitto_connect_v5_callback_set(get(), [](mosquitto*, void* client, int code, int /*flags*/,
                                                const mosquitto_property* terms) {
      mosquitto_property_read_int32(terms, MQTT_PROP_MAXIMUM_PACKET_SIZE,
                                    &self(client).max_packet_bytes, false);
      self(client).is_connected = code == 0;
      self(client).may_lack_version = code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
      if (code == MQTT_RC_NOT_AUTHORIZED) code = CONNACK_REFUSED_NOT_AUTHORIZED;
      if (code == 0) return;
      self(client).refusal_ = code < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(code)
                                                         : mosquitto_reason_string(code);
    });
    mosquitto_subscribe_callback_set(
        get(), [](mosquitto*, void* client, int /*id*/, int count, const int* granted) {
          self(client).is_subscribed = count == 1 && *granted <= at_least_once;
          if (!self(client).is_subscribed) self(client).refusal_ = "it refused the subscription";
        });
    mosquitto_publish_v5_callback_set(
        get(), [](mosquitto*, void* client, int id, int reason, const mosquitto_property*) {
          self(client).on_acknowledged(id, reason);
        });
    mosquitto_message_callback_set(get(),
                                   [](mosquitto*, void* client, const mosquitto_message* got) {
                                     if (self(client).on_message) self(client).on_message(*got);
                                   });
  }

  std::string refusal_;
  bool uses_tls_ = false;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> handle_{nullptr, mosquitto_destroy};
};

#endif

}  // namespace cep
