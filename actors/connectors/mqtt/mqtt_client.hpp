// What the MQTT source and sink share: their settings, and a connection by libmosquitto.
#pragma once

#include <cerrno>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <poll.h>

#ifdef CEP_HAS_MOSQUITTO
#include <mosquitto.h>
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
  explicit mqtt_client(const mqtt_peer& peer) {
    static std::once_flag once;
    std::call_once(once, mosquitto_lib_init);
    // The broker keeps the session of a client that has a name, and its messages while it is away.
    const bool is_named = !peer.client_id.empty();
    handle_.reset(mosquitto_new(is_named ? peer.client_id.c_str() : nullptr, !is_named, this));
    if (!handle_) throw run_error("'client_id' is not valid");
    mosquitto_int_option(get(), MOSQ_OPT_TCP_NODELAY, 1);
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

  void check(int code) const {
    if (code == MOSQ_ERR_SUCCESS && refusal_.empty()) return;
    std::string cause =
        code == MOSQ_ERR_ERRNO ? std::generic_category().message(errno) : mosquitto_strerror(code);
    if (!refusal_.empty()) cause = refusal_;
    if (cause.ends_with('.')) cause.pop_back();
    throw peer_error(cause);
  }

  bool is_connected = false;
  bool is_subscribed = false;
  /// The ids of the messages that the broker has not acknowledged.
  std::set<int> unacknowledged;
  std::function<void(const mosquitto_message&)> on_message;

 private:
  static mqtt_client& self(void* client) { return *static_cast<mqtt_client*>(client); }

  void set_callbacks() {
    mosquitto_connect_callback_set(get(), [](mosquitto*, void* client, int code) {
      self(client).is_connected = code == 0;
      if (code != 0) self(client).refusal_ = mosquitto_connack_string(code);
    });
    mosquitto_subscribe_callback_set(
        get(), [](mosquitto*, void* client, int /*id*/, int count, const int* granted) {
          self(client).is_subscribed = count == 1 && *granted <= at_least_once;
          if (!self(client).is_subscribed) self(client).refusal_ = "it refused the subscription";
        });
    mosquitto_publish_callback_set(
        get(), [](mosquitto*, void* client, int id) { self(client).unacknowledged.erase(id); });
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
