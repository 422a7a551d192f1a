// Some rows of a Parquet or Arrow file, as bytes on their way from the program that decodes it to a
// source's parser.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/arrow/arrow_import.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

struct frame_column {
  column values;
  /// See arrow_importer::is_local_time.
  bool is_local_time = false;
  std::vector<arrow_misfit> misfits;
};

/// The columns of the rows are these fields of the file, which ascend.
void write_frame(encoder& out, const arrow_importer& importer, const arrow_rows& rows,
                 const std::vector<std::size_t>& fields);

/// A view of what write_frame wrote. Throws run_error if that is damaged.
class file_frame {
 public:
  explicit file_frame(std::string_view bytes);

  std::size_t rows() const { return rows_; }
  /// Its values are absent if the frame lacks that field.
  frame_column read(std::size_t field_index) const;

 private:
  std::size_t rows_;
  std::vector<std::size_t> fields_;
  std::vector<std::string_view> columns_;
};

}  // namespace cep
