// An immutable, shared array of one type: a validity bitmap, values, and offsets into the values
// for text and maps. Copying a column copies no data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "libcep/data/buffer.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/diagnostics/assert.hpp"

namespace cep {

/// An index into the columns of one batch.
using row_index = std::uint32_t;

struct map_entry {
  std::int64_t key;
  std::int64_t value;

  friend bool operator==(const map_entry&, const map_entry&) = default;
};

/// Bit i % 64 of word i / 64 is set when row i is not NULL. Empty when no row is NULL.
using validity_bitmap = shared_span<std::uint64_t>;

/// A DECIMAL of so many digits is held as an integer, without its point.
inline constexpr int max_narrow_digits = 18;

/// BIGINT, a narrow DECIMAL, and TIMESTAMP and INTERVAL as nanoseconds.
constexpr bool holds_integers(data_type type) {
  return type == data_type::bigint || type == data_type::timestamp || type == data_type::interval ||
         (is_decimal(type) && precision_of(type) <= max_narrow_digits);
}

/// VARCHAR, and the other types that are not plain. Values are equal if their bytes are, and are
/// ordered by them.
constexpr bool holds_bytes(data_type type) {
  return type == data_type::varchar || (!is_plain(type) && !holds_integers(type));
}

constexpr bool has_offsets(data_type type) { return holds_bytes(type) || type == data_type::map; }

/// Bytes in one element of a column's values: a row's value, a byte of text or a map's entry.
constexpr std::size_t element_bytes(data_type type) {
  if (type == data_type::boolean || holds_bytes(type)) return 1;
  return type == data_type::map ? sizeof(map_entry) : sizeof(std::int64_t);
}

struct deferred_values;

/// The value in a NULL row is initialised but means nothing.
class column {
 public:
  /// An absent column: one that nothing downstream reads, so that it was never filled.
  column() = default;

  /// A column of fixed width. Booleans are one byte each, 0 or 1.
  template <class T>
  column(data_type type, const shared_span<T>& values, validity_bitmap validity = {})
      : column(type, values.size(), values.template as<char>(), {}, std::move(validity)) {}

  /// Text or maps: row i is elements [offsets[i], offsets[i + 1]) of the values.
  template <class T>
  column(data_type type, const shared_span<T>& values, const shared_span<std::uint32_t>& offsets,
         validity_bitmap validity = {})
      : column(type, offsets.size() - 1, values.template as<char>(), offsets, std::move(validity)) {
  }

  /// For the engine's own use: see deferred.hpp. It has its validity, and no values to be read.
  column(data_type type, std::size_t size, std::shared_ptr<const deferred_values> deferred,
         validity_bitmap validity);
  const deferred_values* deferred() const { return deferred_.get(); }

  bool present() const { return present_; }
  data_type type() const { return type_; }
  std::size_t size() const { return size_; }

  bool may_have_nulls() const { return !validity_.empty(); }
  bool is_null(std::size_t row) const {
    return may_have_nulls() && ((validity_[row / 64] >> (row % 64)) & 1U) == 0;
  }

  /// The typed views check the type: take them once, outside the loop over rows.
  std::span<const std::int64_t> integers() const {
    CEP_ASSERT(present_ && holds_integers(type_));
    return {reinterpret_cast<const std::int64_t*>(values_.data()), size_};
  }
  std::span<const double> reals() const {
    CEP_ASSERT(present_ && type_ == data_type::real);
    return {reinterpret_cast<const double*>(values_.data()), size_};
  }
  std::span<const std::uint8_t> booleans() const {
    CEP_ASSERT(present_ && type_ == data_type::boolean);
    return {reinterpret_cast<const std::uint8_t*>(values_.data()), size_};
  }

  /// One row of a column that holds_bytes.
  std::string_view text(std::size_t row) const {
    return {values_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }
  /// One row of a MAP column.
  std::span<const map_entry> entries(std::size_t row) const {
    return {reinterpret_cast<const map_entry*>(values_.data()) + offsets_[row],
            offsets_[row + 1] - offsets_[row]};
  }

  /// One row of any column, as it is held.
  std::string_view raw(std::size_t row) const;

  const validity_bitmap& validity() const { return validity_; }
  const shared_span<char>& bytes() const { return values_; }
  const shared_span<std::uint32_t>& offsets() const { return offsets_; }

  std::size_t memory_bytes() const {
    return values_.size_bytes() + offsets_.size_bytes() + validity_.size_bytes();
  }

 private:
  column(data_type type, std::size_t size, shared_span<char> values,
         shared_span<std::uint32_t> offsets, validity_bitmap validity);

  bool present_ = false;
  data_type type_ = data_type::bigint;
  std::size_t size_ = 0;
  shared_span<char> values_;
  shared_span<std::uint32_t> offsets_;
  validity_bitmap validity_;
  std::shared_ptr<const deferred_values> deferred_;
};

/// A copy of the given rows, in that order. An absent column stays absent.
column take(const column& source, std::span<const row_index> rows);

}  // namespace cep
