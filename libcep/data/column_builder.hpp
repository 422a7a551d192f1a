// Fills a column row by row.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "libcep/data/column.hpp"

namespace cep {

/// Appending a value of another type than the builder's is a bug, and fails an assertion.
class column_builder {
 public:
  explicit column_builder(data_type type) : type_(type) {}

  data_type type() const { return type_; }
  std::size_t size() const { return size_; }
  std::size_t memory_bytes() const { return values_.capacity() + 4 * ends_.capacity(); }
  void reserve(std::size_t rows);

  /// Also takes the nanoseconds of a TIMESTAMP or an INTERVAL.
  template <std::integral T>
  void append(T item) {
    if constexpr (std::same_as<T, bool>) {
      append_fixed(type_ == data_type::boolean, static_cast<std::uint8_t>(item));
    } else {
      append_fixed(holds_integers(type_), static_cast<std::int64_t>(item));
    }
  }
  void append(double item) { append_fixed(type_ == data_type::real, item); }
  void append(timestamp item) { append_fixed(type_ == data_type::timestamp, to_nanos(item)); }
  void append(duration item) { append_fixed(type_ == data_type::interval, item.count()); }
  void append(std::string_view text) {
    CEP_ASSERT(holds_bytes(type_));
    values_.append(text);
    end_row(values_.size());
  }
  void append(std::span<const map_entry> entries) {
    CEP_ASSERT(type_ == data_type::map);
    values_.append({reinterpret_cast<const char*>(entries.data()), entries.size_bytes()});
    end_row(values_.size() / sizeof(map_entry));
  }
  /// What column::raw gives.
  void append_raw(std::string_view bytes);
  void append_null();

  /// Copies from a column of the same type.
  void append_row(const column& source, row_index row);
  void append_rows(const column& source, std::span<const row_index> rows);

  /// Gives the column away; the builder starts again, empty.
  column finish();

 private:
  template <class T>
  void append_fixed(bool type_matches, T item) {
    CEP_ASSERT(type_matches);
    std::memcpy(values_.extend(sizeof(T)), &item, sizeof(T));
    ++size_;
  }

  void end_row(std::size_t elements) {
    if (ends_.empty() || elements > UINT32_MAX) [[unlikely]] {
      check_offsets(elements);
    }
    ends_.push_back(static_cast<std::uint32_t>(elements));
    ++size_;
  }

  void check_offsets(std::size_t elements);
  void mark_null(std::size_t row);

  data_type type_;
  std::size_t size_ = 0;
  buffer<char> values_;
  buffer<std::uint32_t> ends_;
  /// Covers the rows up to the last NULL; finish() extends it.
  buffer<std::uint64_t> validity_;
};

}  // namespace cep
