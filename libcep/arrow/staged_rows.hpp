// How rows wait for the Parquet or Arrow file that they will be in. Such a file cannot be added to
// or cut back, so a sink writes these bytes, which can, and has them converted when the file is
// complete. They are part of the stored format: a heading with the columns, and then row after row.
//
// The types are those that come back from Arrow, so a finished file gives the same bytes again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libcep/arrow/arrow_import.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class staged_row_writer {
 public:
  explicit staged_row_writer(const schema& columns);

  const std::string& heading() const { return heading_; }
  void write(const batch& rows, buffer<char>& out) const;

 private:
  arrow_importer importer_;
  bool changes_types_;
  std::string heading_;
};

/// Throws run_error if the bytes are damaged.
class staged_row_reader {
 public:
  explicit staged_row_reader(std::string_view bytes);

  const schema& columns() const { return columns_; }
  /// Up to so many rows, or those that reach so many bytes; nothing at the end.
  std::optional<batch> next(std::size_t most_rows, std::size_t most_bytes);

 private:
  decoder in_;
  schema columns_;
};

}  // namespace cep
