// A Protobuf message's type, as libprotobuf describes it, with the column type of each field.
#pragma once

#ifdef CEP_HAS_PROTOBUF

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "libcep/formats/schemas/record_schema.hpp"

namespace cep {

namespace proto = google::protobuf;

/// What a message's type stands for.
enum class proto_role : std::uint8_t {
  record,
  /// A record within itself, which is held as JSON.
  link,
  /// The entry of a map.
  entry,
  timestamp,
  duration,
  /// Int64Value and the like.
  wrapper,
  /// Struct, Value and ListValue.
  json,
};

struct proto_node;

struct proto_field {
  const proto::FieldDescriptor* descriptor = nullptr;
  /// That of one value, and that of the field, which may be an ARRAY or a MAP of them.
  data_type item_type = data_type::varchar;
  data_type type = data_type::varchar;
  /// Null unless its values are messages.
  const proto_node* message = nullptr;
};

struct proto_node {
  proto_role role = proto_role::record;
  data_type type = variant_type;
  std::vector<proto_field> parts;
  std::vector<record_field> fields;
  /// For a link.
  const proto_node* target = nullptr;
};

/// It holds every uint64.
inline constexpr data_type unsigned_type = decimal_type(20, 0);
inline constexpr std::int64_t proto_nanos_per_second = 1'000'000'000;

/// The raw value of a field that a message does not have; nothing if that is NULL.
std::optional<std::string> unset_proto_value(const proto_field& field);

/// The node and the prototype outlive the result.
std::unique_ptr<field_decoder> make_proto_decoder(const proto_node& root,
                                                  const proto::Message& prototype,
                                                  field_binding binding);
std::unique_ptr<field_encoder> make_proto_encoder(const proto_node& root,
                                                  const proto::Message& prototype,
                                                  field_binding binding);

/// See schema_language.
std::shared_ptr<const record_schema> compile_proto(const schema_texts& texts,
                                                   const type_choice& choice);
std::vector<std::string> proto_imports(const schema_text& file);
/// Takes a selector off the bytes, and gives a message's place in its file and then in each message
/// that it is declared in. Throws run_error.
std::vector<int> take_message_indexes(std::string_view& bytes);

}  // namespace cep

#endif
