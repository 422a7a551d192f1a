#include "actors/connectors/kafka/kafka_client.hpp"

#include <utility>

#include "actors/connectors/peer_settings.hpp"

namespace cep {

std::vector<setting_spec> kafka_peer_settings() {
  using type = setting_type;
  return {
      {.name = "brokers", .description = "HOST:PORT, or several with commas.", .required = true},
      {.name = "topic", .description = "The topic.", .required = true},
      {"user", type::text, "The user's name; it turns on SASL over TLS."},
      {"password_env", type::text, "The environment variable that holds the password."},
      {"properties", type::text_list, "Further settings of librdkafka, as \"NAME=VALUE\"."}};
}

#ifdef CEP_HAS_RDKAFKA

namespace {

void add_users_properties(const settings& values, kafka_properties& properties) {
  if (!values.has("properties")) return;
  for (const std::string& each : values.get<std::vector<std::string>>("properties")) {
    const std::size_t equals = each.find('=');
    const std::string key = each.substr(0, equals);
    const auto has = [&](const char* word) { return key.find(word) != std::string::npos; };
    const auto refuse = [&](const std::string& message, const char* hint) {
      throw user_error(message, place_unquoted(values, "properties"), hint);
    };
    if (equals == std::string::npos) refuse("a property has no '='", "write NAME=VALUE");
    if (has("password") || has("secret") || has("key.pem") || has("oauthbearer.config")) {
      refuse(in_quotes(key) + " is a secret", "name an environment variable with 'password_env'");
    }
    if (!properties.emplace(key, each.substr(equals + 1)).second) {
      refuse(in_quotes(key) + " is set already", "the connector depends on its value");
    }
  }
}

}  // namespace

kafka_handle<rd_kafka_conf_t> configure(const kafka_peer& peer) {
  kafka_handle<rd_kafka_conf_t> made(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  std::array<char, 512> cause{};
  for (const auto& [key, text] : peer.properties) {
    if (rd_kafka_conf_set(made.get(), key.c_str(), text.c_str(), cause.data(), cause.size()) != 0) {
      throw user_error(printable(cause.data()), peer.where);
    }
  }
  return made;
}

kafka_peer kafka_peer_of(const stage_setup& setup, kafka_properties properties) {
  const settings& values = setup.values;
  const auto& brokers = values.get<std::string>("brokers");
  const std::string topic = text_or_empty(values, "topic");
  refuse_credentials(brokers, values, "brokers");
  if (brokers.empty() || (topic.empty() && values.has("topic"))) {
    throw user_error("neither 'brokers' nor 'topic' can be empty", values.where());
  }
  if (!values.has("user")) refuse_if_set(values, "password_env", "user");
  properties["bootstrap.servers"] = brokers;
  if (values.has("user")) properties["sasl.username"] = values.get<std::string>("user");
  if (const auto password = secret_of(setup, "password_env"))
    properties["sasl.password"] = *password;
  add_users_properties(values, properties);
  if (values.has("user")) {
    properties.insert({{"security.protocol", "sasl_ssl"}, {"sasl.mechanism", "PLAIN"}});
  }
  properties.insert({{"reconnect.backoff.max.ms", "5000"}, {"socket.keepalive.enable", "true"}});
  kafka_peer peer{"kafka://" + printable(brokers) + "/" + printable(topic), topic,
                  std::move(properties), values.where("properties")};
  configure(peer);
  return peer;
}

// rd_kafka_query_watermark_offsets overstays its timeout by a minute if the broker has just gone.
rd_kafka_resp_err_t kafka_client::find_bounds(std::int32_t partition, std::int64_t& low,
                                              std::int64_t& high) const {
  const auto find = [&](std::int64_t which, std::int64_t& found) {
    const kafka_handle<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(1),
                                                             rd_kafka_topic_partition_list_destroy);
    rd_kafka_topic_partition_list_add(list.get(), rd_kafka_topic_name(topic()), partition)->offset =
        which;
    const auto error = rd_kafka_offsets_for_times(get(), list.get(), kafka_answer_millis);
    found = list->elems->offset;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return error;
    const bool is_unanswered = list->elems->err == RD_KAFKA_RESP_ERR_NO_ERROR && found < 0;
    return is_unanswered ? RD_KAFKA_RESP_ERR__TIMED_OUT : list->elems->err;
  };
  const auto error = find(RD_KAFKA_OFFSET_BEGINNING, low);
  return error != RD_KAFKA_RESP_ERR_NO_ERROR ? error : find(RD_KAFKA_OFFSET_END, high);
}

#endif

}  // namespace cep
