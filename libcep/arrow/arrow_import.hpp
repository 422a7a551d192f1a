// Turns Arrow's record batches into columns. BIGINT, DOUBLE, nanosecond times and the bytes of text
// share the producer's memory. The arrays are trusted to be valid, as the C interface has it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "libcep/arrow/c_interface.hpp"
#include "libcep/data/batch.hpp"

namespace cep {

/// A value that our type cannot hold, such as a time in the year 9999.
struct arrow_misfit {
  row_index row = 0;
  std::string reason;
};

/// `count` rows of a record batch, from its `first`th on.
struct arrow_rows {
  shared_arrow_array record;
  std::size_t first = 0;
  std::size_t count = 0;
};

struct arrow_type;

/// Any thread may call any member.
class arrow_importer {
 public:
  /// Throws user_error unless the schema is a struct, as that of a table is.
  explicit arrow_importer(const ArrowSchema& record);

  /// One of a type that we lack is listed as a VARCHAR, and cannot be read.
  const schema& columns() const { return columns_; }
  /// Why the column cannot be read; empty if it can.
  const std::string& refusal(std::size_t index) const { return refusals_[index]; }
  /// Whether it holds times that name no zone. They are read as UTC.
  bool is_local_time(std::size_t index) const;

  /// Each misfit is NULL, and is added to `misfits`. Throws user_error if it has a refusal.
  column read(const arrow_rows& rows, std::size_t index, std::vector<arrow_misfit>& misfits) const;
  /// The wanted columns, which are found by name, and converted to their types if that changes no
  /// value. Throws user_error otherwise, and for a misfit.
  batch read_as(const arrow_rows& rows, const schema& wanted) const;

 private:
  schema columns_;
  std::vector<std::string> refusals_;
  std::vector<std::shared_ptr<const arrow_type>> types_;
};

/// Reads a stream, on one thread at a time. Throws run_error with the producer's message.
class arrow_stream_reader {
 public:
  /// Takes the stream, even if it throws.
  explicit arrow_stream_reader(ArrowArrayStream* stream);

  const arrow_importer& importer() const { return importer_; }
  /// The next rows, of which there are none only at the end.
  arrow_rows next(std::size_t most);

 private:
  arrow_owned<ArrowArrayStream> stream_;
  arrow_importer importer_;
  arrow_rows rest_;
};

}  // namespace cep
