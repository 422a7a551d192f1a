// An Avro schema as a tree of types. libavro checks it and resolves its names, but knows nothing of
// logical types, defaults and aliases, so those are taken from the JSON.
#pragma once

#ifdef CEP_HAS_AVRO

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <avro.h>

#include "libcep/formats/schemas/record_schema.hpp"

namespace cep {

struct avro_node {
  /// AVRO_LINK stands for a record within itself.
  avro_type_t kind = AVRO_NULL;
  data_type type = data_type::varchar;
  /// The fields of a record, the branches of a union, or the one type that any other refers to.
  std::vector<const avro_node*> parts;
  std::vector<record_field> fields;
  std::vector<std::string> symbols;
  /// That of a `fixed`.
  std::size_t size = 0;
  /// What a TIMESTAMP or an INTERVAL counts.
  std::int64_t unit_nanos = 0;
  bool is_local = false;
  bool is_uuid = false;
  bool is_nullable = false;

  /// Each appends the raw value that an int or a long, or a string, bytes or a fixed, stands for.
  /// Throws value_fault.
  void append_number(std::string& out, std::int64_t number) const;
  void append_bytes(std::string& out, std::string_view bytes) const;
};

/// The root is a record. What it is made of outlives the result.
std::unique_ptr<field_decoder> make_avro_decoder(const avro_node& root, field_binding binding);
std::unique_ptr<field_encoder> make_avro_encoder(const avro_node& root, avro_schema_t parsed,
                                                 field_binding binding);

/// Throws user_error.
std::shared_ptr<const record_schema> compile_avro(const schema_texts& texts);

}  // namespace cep

#endif
