// The types of source and sink that speak to the outside world while it runs. Each function adds
// those of one protocol.
#pragma once

#include "cep/connector.hpp"

namespace cep {

/// The source "follow": a log file that grows, and is rotated or truncated.
void add_follow_type(registry& types);

/// A source and a sink each, named "tcp", "http", "mqtt", "kafka" and "postgres". If a library was
/// missing at build time, its types say so when they are planned.
void add_tcp_types(registry& types);
void add_http_source(registry& types);
void add_http_sink(registry& types);
void add_mqtt_source(registry& types);
void add_mqtt_sink(registry& types);
void add_kafka_source(registry& types);
void add_kafka_sink(registry& types);
void add_postgres_source(registry& types);
void add_postgres_sink(registry& types);

}  // namespace cep
