// Avro's object container: a header with the schema, and then blocks of records. To the framer a
// block is one record, so that the parsers share the work of decompressing.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/formats/format.hpp"
#include "libcep/formats/schemas/schema_source.hpp"

namespace cep {

inline constexpr std::string_view avro_magic = "Obj\x01";

/// It refers to the bytes that it was read from.
struct avro_header {
  std::size_t size = 0;
  std::string_view schema_json;
  std::string_view codec = "null";
  std::string_view sync_marker;

  /// Throws user_error if the schema or the codec cannot be read.
  std::shared_ptr<const record_schema> compile() const;
};

/// The bytes begin with avro_magic. Nothing if they end within the header. Throws run_error if it
/// is damaged.
std::optional<avro_header> read_avro_header(std::string_view bytes);

/// Frames blocks if the layout has a header, and otherwise messages. Any split may have a header of
/// its own.
std::unique_ptr<framer> make_avro_framer(const text_layout& layout);
std::unique_ptr<chunk_parser> make_container_parser(const parse_request& request);

/// The source has the schema to write.
std::unique_ptr<row_writer> make_container_writer(const schema_source& source,
                                                  const write_request& request);

}  // namespace cep
