#include "actors/connectors/builtin_types.hpp"

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/file/file_sink.hpp"
#include "actors/connectors/file/file_source.hpp"
#include "actors/connectors/registry/registry_client.hpp"
#include "libcep/operators/sink/blackhole.hpp"

namespace cep {

registry builtin_types() {
  registry types;
  for (const format_type& each : builtin_formats()) types.add_format(each);
  types.add_format(avro_format(standard_schema_access()));
  types.add_format(protobuf_format(standard_schema_access()));
  types.add_source(file_source_type);
  types.add_sink(file_sink_type);
  types.add_sink(blackhole_type());
  add_follow_type(types);
  add_tcp_types(types);
  add_http_source(types);
  add_http_sink(types);
  add_mqtt_source(types);
  add_mqtt_sink(types);
  add_kafka_source(types);
  add_kafka_sink(types);
  return types;
}

}  // namespace cep
