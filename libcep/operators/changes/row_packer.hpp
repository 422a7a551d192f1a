// Rows that are held one by one, each as a run of bytes: a bit for each NULL, then the values of
// fixed width and the offsets at which the others end, and then those others.
#pragma once

#include <functional>
#include <string>

#include "libcep/data/batch.hpp"
#include "libcep/data/raw_value.hpp"
#include "libcep/operators/changes/row_pool.hpp"
#include "libcep/operators/column_ids.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// Where a row's bytes begin. buffer_padding bytes may be read after them.
using packed_row = const char*;

class row_packer {
 public:
  /// Only the `held` columns are packed.
  row_packer(schema columns, const column_ids& ids, const column_mask& held);

  /// Brings the held columns of rows that are about to be packed into the cache, all at once.
  void fetch(const batch& rows);
  /// A run from the pool, with the prefix and then the row.
  std::string_view pack(std::string_view prefix, const batch& rows, row_index row,
                        byte_pool& pool) const;
  /// The same for one of the rows that were last fetched, and quicker.
  std::string_view pack_fetched(std::string_view prefix, const batch& rows, row_index row,
                                byte_pool& pool) const;
  /// A row of NULLs.
  packed_row nulls() const { return nulls_.data(); }
  /// All the columns, of which those are present that are both held and wanted.
  std::vector<column> unpack(std::span<const packed_row> rows, const column_mask& wanted) const;

  /// Rows that were saved after a layout are loaded after it. A column that was not held then is
  /// NULL in them, with a warning.
  void save_layout(encoder& out) const { write_ids(out, held_ids_); }
  void load_layout(decoder& in, const std::function<void(const std::string&)>& warn);
  void save(packed_row row, encoder& out) const;
  /// As pack, for a row that was saved.
  std::string_view load(std::string_view prefix, decoder& in, byte_pool& pool) const;

 private:
  struct held_column {
    std::size_t index = 0;
    /// Of an element, as in a column.
    std::size_t width = 0;
    bool has_fixed_width = false;
    /// The place in a row of its value, or else of the offset at which that ends.
    std::size_t place = 0;
    /// That of the offset at which it begins.
    std::size_t start_place = 0;
  };

  /// A held column of the rows that were fetched.
  struct fetched_column {
    const char* bytes;
    const std::uint32_t* offsets;
    std::size_t place;
  };

  class column_filler;

  void note_plain_columns(const batch& rows);
  template <class Value>
  std::string_view pack_values(std::string_view prefix, byte_pool& pool,
                               const Value& value_of) const;

  schema columns_;
  std::vector<held_column> held_;
  column_ids held_ids_;
  std::size_t null_bytes_ = 0;
  /// The offset at which the first value of no fixed width begins is held in front of those ends.
  std::size_t fixed_bytes_ = 0;
  std::string nulls_;
  /// For each held column, its place among so many that were saved.
  std::vector<std::optional<std::size_t>> saved_places_;
  std::size_t saved_count_ = 0;
  /// Whether those rows hold only words and runs of bytes, and no NULL.
  bool are_plain_ = false;
  std::vector<fetched_column> words_;
  std::vector<fetched_column> runs_;
};

}  // namespace cep
