#include "actors/connectors/mqtt/mqtt_client.hpp"

namespace cep {

std::vector<setting_spec> mqtt_peer_settings() {
  return {{.name = "broker", .description = "The broker, as HOST or HOST:PORT.", .required = true},
          {.name = "topic",
           .description = "The topic; a source's may have wildcards.",
           .required = true},
          {"client_id", setting_type::text, "Names a session that outlasts the connection."},
          {"user", setting_type::text, "The user's name."},
          {"password_env", setting_type::text, "The environment variable that holds the password."},
          {"ca_file", setting_type::path, "Turns on TLS, and names the certificates to trust."}};
}

#ifdef CEP_HAS_MOSQUITTO

mqtt_peer mqtt_peer_of(const stage_setup& setup, int (*check_topic)(const char*)) {
  const settings& values = setup.values;
  if (!values.has("user")) refuse_if_set(values, "password_env", "user");
  mqtt_peer peer{address_of(values, "broker", values.has("ca_file") ? 8883 : 1883),
                 text_or_empty(values, "topic"),
                 text_or_empty(values, "client_id"),
                 text_or_empty(values, "user"),
                 secret_of(setup, "password_env"),
                 text_or_empty(values, "ca_file")};
  if (!values.has("topic")) return peer;
  if (peer.topic.empty() || check_topic(peer.topic.c_str()) != MOSQ_ERR_SUCCESS) {
    throw user_error("'topic' cannot be " + in_quotes(peer.topic), values.where("topic"),
                     "only a source's topic has wildcards: + for one level, and # for the rest");
  }
  return peer;
}

#endif

}  // namespace cep
