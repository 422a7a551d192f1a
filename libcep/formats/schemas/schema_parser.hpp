// Fills a source's columns from records of any version of a schema. Fields go to columns by name.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/schemas/record_schema.hpp"

namespace cep {

/// What text_layout::details holds.
struct schema_layout {
  /// What the schema that gave the columns says of one, for reading other versions.
  struct column_hint {
    std::vector<std::string> names;
    data_type type = data_type::varchar;
    std::optional<std::string> fallback;
  };

  /// That of an Avro container; empty for messages.
  std::string header;
  std::vector<column_hint> hints;

  std::string encode() const;
  static schema_layout decode(std::string_view details);
};

class schema_parser : public chunk_parser {
 public:
  explicit schema_parser(const parse_request& request);

 protected:
  /// Reads the records of one version.
  struct version_reader {
    std::shared_ptr<const record_schema> version;
    std::unique_ptr<field_decoder> decoder;
    /// One of each for each cell.
    std::vector<field_value> values;
    std::vector<bool> is_local;
    /// Goes with its next row.
    std::string notice;
  };

  version_reader reader_of(std::shared_ptr<const record_schema> version) const;
  /// As field_decoder::decode.
  static std::size_t decode(version_reader& reader, std::string_view bytes);
  /// Adds what it has just decoded as a row, whose text ends here.
  void add_decoded(version_reader& reader, std::size_t end);

 private:
  void store(cell_column& cell, field_value& given, bool is_local);
  void convert(cell_column& cell, const field_value& given);

  const read_options& options_;
  column_mask wanted_columns_;
  std::vector<data_type> column_types_;
  /// One for each column.
  std::vector<schema_layout::column_hint> hints_;
  std::string text_;
};

}  // namespace cep
