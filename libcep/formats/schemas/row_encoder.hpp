// Turns a sink's rows into records of a schema. Columns go to fields by name.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/formats/schemas/schema_source.hpp"

namespace cep {

/// The source's schema from a file; or else it gains one that is made from the sink's columns.
/// Throws user_error.
schema_source with_written_schema(schema_source source, const stage_setup& sink);

class row_encoder {
 public:
  /// Throws user_error if a column has no field that suits it, or a required field no column.
  row_encoder(std::shared_ptr<const record_schema> written, const std::vector<schema>& inputs);

  /// Calls `take` with the record of each row. Throws run_error for a value that cannot be written.
  template <class Take>
  void encode(std::span<const batch> inputs, std::span<const row_run> runs, const Take& take) {
    std::vector<std::size_t> done(inputs.size());
    for (const row_run& run : runs) {
      const batch& rows = inputs[run.source];
      for (const row_index row : rows.rows().subspan(done[run.source], run.count))
        take(encoded(inputs_[run.source], rows, row));
      done[run.source] += run.count;
    }
  }

 private:
  struct input {
    std::vector<std::string> names;
    std::vector<field_value> values;
    std::unique_ptr<field_encoder> encoder;
  };

  std::string_view encoded(input& from, const batch& rows, row_index row);

  std::shared_ptr<const record_schema> written_;
  std::vector<input> inputs_;
  std::string record_;
};

}  // namespace cep
