// The rows of one partition that a match may still need, side by side in one block. Each has only
// the columns that the pattern reads, and what is known of the match that starts at it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libcep/operators/pattern/pattern.hpp"

namespace cep::recognition {

/// Counts a partition's rows, from 0.
using row_number = std::uint64_t;

/// Some bytes, or NULL. Unlike a std::optional it is passed in registers, which is much faster.
class cell_view {
 public:
  cell_view() = default;
  explicit cell_view(std::string_view bytes) : bytes_(bytes.empty() ? "" : bytes) {}

  explicit operator bool() const { return bytes_.data() != nullptr; }
  /// Empty for NULL.
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

enum class row_fault : std::uint8_t { none, suspected, reported };

/// The start of each stored row. Its numbers count rows from that one on.
struct row_header {
  static constexpr std::uint32_t no_match = UINT32_MAX;

  /// Of the best match so far that starts here.
  std::uint32_t length = no_match;
  /// If not 0, the later start that has had the same threads since `joined` rows were taken.
  std::uint32_t leader = 0;
  std::uint32_t joined = 0;
  /// For a start with no leader: whether it has threads left.
  bool open = false;
  /// Whether a condition has failed on the row.
  row_fault fault = row_fault::none;
  /// The first of the row's flags: one for each test that it passes, then for each NULL.
  std::uint8_t flags[2] = {};
};

/// A stored row, or none. Adding a row to its partition, or dropping one, makes this stale.
struct row_ref {
  char* record = nullptr;
  const char* text = nullptr;

  row_header& header() const { return *reinterpret_cast<row_header*>(record); }
  bool flag(std::size_t index) const { return (flag_byte(index) >> index % 8 & 1) != 0; }
  void set_flag(std::size_t index) const {
    flag_byte(index) |= static_cast<unsigned char>(1U << index % 8);
  }

  void clear_flag(std::size_t index) const {
    flag_byte(index) &= static_cast<unsigned char>(~(1U << index % 8));
  }

 private:
  unsigned char& flag_byte(std::size_t index) const {
    return reinterpret_cast<unsigned char*>(record)[offsetof(row_header, flags) + index / 8];
  }
};

class row_store {
 public:
  row_number first() const { return first_; }
  row_number end() const { return end_; }

  row_ref at(row_number row) {
    return {records_.data() + (row - first_) * record_bytes_, text_.data()};
  }
  /// The row so many after a stored one; none if that is not stored.
  row_ref shifted(row_number row, std::int64_t shift) {
    row += static_cast<row_number>(shift);
    return row - first_ < end_ - first_ ? at(row) : row_ref();
  }

  /// Starts again from row 0. Small blocks are kept, since partitions come and go all the time.
  void clear();

  std::size_t memory_bytes() const { return records_.capacity() + text_.capacity(); }

 private:
  friend class row_format;

  buffer<char> records_;
  buffer<char> text_;
  std::size_t record_bytes_ = 0;
  row_number first_ = 0;
  row_number end_ = 0;
};

struct row_place {
  row_store* rows;
  row_number row;
};

/// How one pattern's rows are laid out.
class row_format {
 public:
  row_format(const pattern_spec& spec, std::size_t tests);

  /// The input columns that are stored, in order of name, as format 1 has them.
  static std::vector<std::size_t> stored_columns(const pattern_spec& spec);

  /// Appends each of the batch's rows to its store, and fills in the rest of its place.
  void append(const batch& rows, std::span<row_place> places);
  /// Where the ith of those rows is.
  const char* appended(std::size_t i) const { return records_[i]; }
  /// Lets go of the rows before `kept`, if that is worth the copying.
  void drop_before(row_store& rows, row_number kept) const;

  cell_view cell(row_ref row, std::size_t column_index) const;
  column gather(std::span<const row_ref> rows, std::size_t column_index) const;
  /// Only under WITHIN. Where the input has no ties, the row's number stands in.
  position position_of(row_ref row) const;
  /// "a=1, b='x'".
  std::string describe(row_ref row) const;

  void save(const row_store& rows, encoder& out) const;
  /// Given the ids of the stored columns, here and in the rows that will be loaded, which may have
  /// them in another order.
  void expect_columns(const column_ids& own, const column_ids& saved);
  void load(row_store& rows, decoder& in) const;

 private:
  struct slot {
    std::size_t source = 0;
    data_type type = data_type::bigint;
    std::size_t offset = 0;
    std::size_t null_flag = 0;
  };

  void store(const slot& place, const batch& rows, std::span<const row_place> places) const;

  void rearrange(row_ref row) const;

  const pattern_spec& spec_;
  std::vector<slot> slots_;
  std::vector<std::size_t> slot_of_column_;
  /// For each slot, the one that has its column in loaded rows; empty if that is the same.
  std::vector<slot> saved_slots_;
  std::size_t position_offset_ = 0;
  std::size_t record_bytes_ = 0;
  /// Those of the batch that is being appended.
  buffer<char*> records_;
};

void append_cell(column_builder& out, cell_view item);
cell_view cell_at(const column& values, row_index row);

/// TRUE for each row, and NULL for none.
column gather_presence(std::span<const row_ref> rows);

/// Columns of so many rows, as a batch that an evaluator can read.
batch batch_of(std::vector<column> columns, std::size_t rows);

}  // namespace cep::recognition
