// One version of an Avro or Protobuf schema, as the code that the two formats share sees it. The
// fields of nested records are columns with dotted names, as those of a JSON object are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/raw_value.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/formats/schemas/schema_registry.hpp"

namespace cep {

struct record_field {
  std::string name;
  data_type type = data_type::varchar;
  /// Those of a ROW.
  std::vector<record_field> parts;
  /// What other versions of the schema may know it by.
  std::vector<std::string> aliases;
  /// Its raw value in a record whose version lacks it.
  std::optional<std::string> fallback;
  /// Whether a record cannot be written without it.
  bool is_required = false;
  /// Whether it is a TIMESTAMP that names no zone.
  bool is_local = false;
};

/// The ROW of these fields. Throws user_error if it is too large.
data_type row_type_of(const std::vector<record_field>& fields);

/// A field at any depth.
struct field_path {
  const record_field* field = nullptr;
  /// Its dotted name, and then those that aliases make.
  std::vector<std::string> names;
  /// Its place among the parts at each level.
  std::vector<std::size_t> route;
};

/// A ROW comes before its parts.
std::vector<field_path> paths_of(const std::vector<record_field>& fields);

/// For each list of a column's names, the path that goes by one of them, or null. Exact names come
/// first, then other letter cases, and then aliases.
std::vector<const field_path*> match_paths(const std::vector<field_path>& paths,
                                           const std::vector<std::vector<std::string>>& columns);

struct field_value {
  data_type type = data_type::varchar;
  bool is_null = true;
  std::string raw;
  /// Why a value that was decoded cannot be held.
  std::string fault;
};

/// Says which of a list of values belongs to a field, and to each of its parts.
struct field_binding {
  std::optional<std::size_t> slot;
  /// Whether a time is wanted as the number that it is stored as.
  bool wants_count = false;
  /// Empty if no part has a slot.
  std::vector<field_binding> parts;
  /// The slots that hold the fallbacks of the fields which this record lacks.
  std::vector<std::size_t> fallbacks;

  /// The binding of the field at this route, which is made if there is none.
  field_binding& at(std::span<const std::size_t> route, const std::vector<record_field>& fields);
  /// Whether it or any part has a value that is not NULL.
  bool has_values(std::span<const field_value> values) const;
};

/// A value that does not suit its field or its column. The bytes around it are sound.
class value_fault : public run_error {
 public:
  using run_error::run_error;
};

/// One thread uses it at a time.
class field_decoder {
 public:
  virtual ~field_decoder() = default;

  /// Sets the bound values, which are NULL before, from the record that the bytes begin with, and
  /// gives its size. Throws run_error if the record is damaged.
  virtual std::size_t decode(std::string_view bytes, std::span<field_value> values) = 0;
  /// What the user should know of the last record; mostly nothing.
  virtual std::string take_notice() { return {}; }
};

class field_encoder {
 public:
  virtual ~field_encoder() = default;

  /// Appends a record. Each value has its field's type. Throws value_fault.
  virtual void encode(std::span<const field_value> values, std::string& out) = 0;
};

/// It outlives the decoders and encoders that it makes.
class record_schema {
 public:
  virtual ~record_schema() = default;

  virtual const std::vector<record_field>& fields() const = 0;
  virtual std::unique_ptr<field_decoder> make_decoder(field_binding binding) const = 0;
  virtual std::unique_ptr<field_encoder> make_encoder(field_binding binding) const = 0;
  /// What follows the id in a registry's messages, to say which of the schema's types is meant.
  virtual std::string selector() const { return {}; }
};

/// Which of the record types of a schema is meant, in a language whose schemas have several.
struct type_choice {
  /// The setting `message_type`.
  std::string name;
  std::string_view selector;
};

/// Avro's or Protobuf's way to write schemas.
class schema_language {
 public:
  schema_language(std::string given_title, std::string given_type)
      : title(std::move(given_title)), registry_type(std::move(given_type)) {}
  virtual ~schema_language() = default;

  /// Each throws user_error.
  virtual std::shared_ptr<const record_schema> compile(const schema_texts& texts,
                                                       const type_choice& choice) const = 0;
  /// The text of a schema that has these fields, each of which may be NULL.
  virtual std::string describe(const std::vector<record_field>& fields) const = 0;
  /// The files that have to be read with this one.
  virtual std::vector<std::string> imports_of(const schema_text& /*file*/) const { return {}; }

  /// That of the selector which the bytes begin with. Throws run_error if it is damaged.
  virtual std::size_t selector_size(std::string_view /*bytes*/) const { return 0; }
  /// Whether a message of no bytes is a record.
  virtual bool has_empty_records() const { return false; }

  const std::string title;
  const std::string registry_type;
};

/// Bytes are held as text, in base64. The second throws value_fault.
void append_base64(std::string& out, std::string_view bytes);
std::string bytes_of_base64(std::string_view text);

/// As convert_raw, but the fields of a ROW go by name. Throws value_fault.
void append_converted(std::string& out, data_type from, data_type to, std::string_view raw);

/// Throws user_error unless a schema can have a field of this name.
void require_identifier(std::string_view name);

}  // namespace cep
