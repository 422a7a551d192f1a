// Some rows of a Parquet or Arrow file, as bytes on their way from the program that decodes it to a
// source's parser. A heading is followed by the columns' arrays, each at a multiple of eight bytes,
// so that they are used where they lie.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "libcep/arrow/arrow_import.hpp"

namespace cep {

struct frame_column {
  column values;
  /// See arrow_importer::is_local_time.
  bool is_local_time = false;
  std::vector<arrow_misfit> misfits;
};

class frame_writer {
 public:
  /// The columns of the rows are these fields of the file.
  frame_writer(const arrow_importer& importer, const arrow_rows& rows,
               const std::vector<std::size_t>& fields);

  std::size_t size() const;
  /// Fills size() bytes.
  void write(char* to) const;

 private:
  std::string heading_;
  std::vector<shared_span<char>> arrays_;
};

struct file_frame {
  std::size_t rows = 0;
  /// By their fields.
  std::map<std::size_t, frame_column> columns;
};

/// The columns share the bytes. Throws run_error if those are damaged.
file_frame read_frame(shared_span<char> bytes);

}  // namespace cep
