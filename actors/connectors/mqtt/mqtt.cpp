#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#ifdef CEP_HAS_MOSQUITTO
#include <mosquitto.h>
#endif

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_MOSQUITTO

constexpr int at_least_once = 1;
constexpr int keep_alive_seconds = 30;
constexpr int mqtt_step_millis = 50;
constexpr std::size_t max_unacknowledged_rows = 1000;

struct mqtt_peer {
  peer_address broker;
  std::string topic;
  std::string client_id;
  std::string user;
  std::optional<std::string> password;
  std::string ca_file;

  std::string name() const { return "mqtt://" + broker.text() + "/" + printable(topic); }
};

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
    if (!peer.ca_file.empty() &&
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
    while (!holds() && !stop.stop_requested()) check(mosquitto_loop(get(), mqtt_step_millis, 1));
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
  std::function<void(std::string)> on_message;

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
    mosquitto_message_callback_set(
        get(), [](mosquitto*, void* client, const mosquitto_message* got) {
          if (got->payloadlen == 0 || !self(client).on_message) return;
          self(client).on_message(
              {static_cast<const char*>(got->payload), static_cast<std::size_t>(got->payloadlen)});
        });
  }

  std::string refusal_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> handle_{nullptr, mosquitto_destroy};
};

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

mqtt_peer mqtt_peer_of(const stage_setup& setup, int (*check_topic)(const char*)) {
  const settings& values = setup.values;
  if (!values.has("user")) refuse_if_set(values, "password_env", "user");
  mqtt_peer peer{address_of(values, "broker", values.has("ca_file") ? 8883 : 1883),
                 values.get<std::string>("topic"),
                 text_or_empty(values, "client_id"),
                 text_or_empty(values, "user"),
                 secret_of(setup, "password_env"),
                 text_or_empty(values, "ca_file")};
  if (peer.topic.empty() || check_topic(peer.topic.c_str()) != MOSQ_ERR_SUCCESS) {
    throw user_error("'topic' cannot be " + in_quotes(peer.topic), values.where("topic"),
                     "only a source's topic has wildcards: + for one level, and # for the rest");
  }
  return peer;
}

feed_plan plan_mqtt_source(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_sub_topic_check);
  return {peer.name(),
          [peer](feed_queue& queue) { return std::make_unique<mqtt_subscriber>(peer, queue); }};
}

sink_client_plan plan_mqtt_sink(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_pub_topic_check);
  return {peer.name(),
          [peer](back_off& /*link*/) { return std::make_unique<mqtt_publisher>(peer); }};
}

#else

feed_plan plan_mqtt_source(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }
sink_client_plan plan_mqtt_sink(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }

#endif

}  // namespace

void add_mqtt_types(registry& types) {
  const std::vector<setting_spec> accepts{
      {.name = "broker", .description = "The broker, as HOST or HOST:PORT.", .required = true},
      {.name = "topic",
       .description = "The topic; a source's may have wildcards.",
       .required = true},
      {"client_id", setting_type::text, "Names a session that outlasts the connection."},
      {"user", setting_type::text, "The user's name."},
      {"password_env", setting_type::text, "The environment variable that holds the password."},
      {"ca_file", setting_type::path, "Turns on TLS, and names the certificates to trust."}};
  types.add_source(
      feed_source_type("mqtt", "Subscribes to an MQTT topic.", accepts, plan_mqtt_source));
  types.add_sink(
      feed_sink_type("mqtt", "Publishes each row to an MQTT topic.", accepts, plan_mqtt_sink));
}

}  // namespace cep
