// Reads a row's topic and key from the columns that a sink's `topic_column` and `key` name.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "actors/connectors/sink/feed_sink.hpp"
#include "libcep/formats/row_writer.hpp"

namespace cep {

/// Of one input.
struct address_columns {
  std::optional<std::size_t> topic;
  std::vector<std::size_t> key;
  schema key_fields;
};

/// One for each input, or none if the sink has neither setting. Throws user_error.
std::vector<address_columns> find_address_columns(const stage_setup& setup, sink_abilities can);

class address_reader {
 public:
  explicit address_reader(address_columns columns);

  /// The batch has one row. A key of one column is its value as text, and one of several is a JSON
  /// object.
  row_address read(const batch& row);

 private:
  address_columns columns_;
  std::unique_ptr<row_writer> key_writer_;
};

}  // namespace cep
