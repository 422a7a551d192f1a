// Parquet and Arrow IPC files. Neither is a run of records, so the file connector reads and writes
// them through another program, and these formats deal in what passes between the two: a chunk is a
// file_frame, and a sink's bytes are staged rows.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/format.hpp"

namespace cep {

format_type parquet_format();
format_type arrow_format();

inline bool is_columnar(std::string_view format) {
  return format == "parquet" || format == "arrow";
}

/// That of a file which begins with these bytes, if it is one of the two and nothing names another.
/// Otherwise it is empty.
std::string columnar_format_of(const read_options& options, std::string_view start);

[[noreturn]] void refuse_columnar_feed(const std::string& format, const location& where);

/// What the program found in a file.
struct columnar_file {
  schema columns;
  /// For each column; see arrow_importer::refusal.
  std::vector<std::string> refusals;
  /// Differs between files whose columns do.
  std::string signature;
};

/// The layout's details are the signature. Throws user_error if the settings do not suit the file.
inferred_schema infer_columnar(const columnar_file& file, const read_options& options);

/// The place of the first marker in a chunk. There is one for each column of a columnar source.
/// They never have values, and are wanted if the column is: so the reader learns what to decode.
std::size_t first_column_marker();
schema column_markers(const inferred_schema& inferred);

}  // namespace cep
