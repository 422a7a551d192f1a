// A Parquet or Arrow IPC file, read with Arrow's libraries. Whatever fails throws run_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libcep/arrow/arrow_import.hpp"

namespace cep {

struct file_rows {
  /// Of the fields that were asked for.
  std::shared_ptr<const arrow_importer> importer;
  /// There are none only at the end.
  arrow_rows rows;
};

/// Gives a split's next batch, which has been validated. It must not outlive its file.
using split_reader = std::function<file_rows()>;

/// A *split* can be decoded apart from the others, on any thread. It is a row group of a Parquet
/// file, and the whole of an Arrow file.
class table_file {
 public:
  virtual ~table_file() = default;

  virtual arrow_importer describe() const = 0;
  /// The number of each split's first row.
  virtual std::vector<std::uint64_t> split_starts() const = 0;
  /// The fields ascend.
  virtual split_reader read(std::size_t split, const std::vector<std::size_t>& fields) = 0;
  /// About what share of the file has been read when so many rows have.
  virtual double share_read(std::uint64_t rows) const = 0;
};

/// Parquet is decoded `batch_rows` at a time.
std::unique_ptr<table_file> open_table_file(const std::string& format, const std::string& path,
                                            std::size_t batch_rows);

}  // namespace cep
