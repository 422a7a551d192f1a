#include "libcep/data/column_builder.hpp"

#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr std::uint64_t all_valid = ~std::uint64_t{0};

template <std::size_t Width>
void gather(const char* from, std::span<const row_index> rows, char* to) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(to + i * Width, from + std::size_t{rows[i]} * Width, Width);
  }
}

/// Appends to `values`, which will then have so many bytes.
void gather_texts(const column& source, std::span<const row_index> rows, std::size_t bytes,
                  buffer<char>& values, std::uint32_t* ends) {
  // A short text is copied with what follows it, since a fixed size needs no call.
  constexpr std::size_t short_text = 32;
  const std::span<const char> from = source.bytes();
  const std::uint32_t* const offsets = source.offsets().data();
  std::size_t end = values.size();
  values.resize(bytes);
  char* const to = values.data();
  for (const row_index row : rows) {
    const std::size_t start = offsets[row];
    const std::size_t size = offsets[row + 1] - start;
    if (size > 0 && size <= short_text && start + short_text <= from.size()) {
      std::memcpy(to + end, from.data() + start, short_text);
    } else if (size > 0) {
      std::memcpy(to + end, from.data() + start, size);
    }
    end += size;
    *ends++ = static_cast<std::uint32_t>(end);
  }
}

}  // namespace

void column_builder::reserve(std::size_t rows) {
  if (has_offsets(type_)) {
    ends_.reserve(rows + 1);
  } else {
    values_.reserve(rows * element_bytes(type_));
  }
}

void column_builder::append_raw(std::string_view bytes) {
  const std::size_t width = element_bytes(type_);
  if (has_offsets(type_) ? bytes.size() % width != 0 : bytes.size() != width) {
    throw run_error("a saved value is damaged");
  }
  values_.append(bytes);
  if (has_offsets(type_)) return end_row(values_.size() / width);
  ++size_;
}

void column_builder::append_null() {
  mark_null(size_);
  if (has_offsets(type_)) return end_row(values_.size() / element_bytes(type_));
  std::memset(values_.extend(element_bytes(type_)), 0, element_bytes(type_));
  ++size_;
}

void column_builder::append_row(const column& source, row_index row) {
  CEP_ASSERT(source.present() && source.type() == type_);
  if (source.is_null(row)) return append_null();
  if (holds_bytes(type_)) return append(source.text(row));
  holds_integers(type_) ? append(source.integers()[row]) : append_raw(source.raw(row));
}

void column_builder::append_rows(const column& source, std::span<const row_index> rows) {
  CEP_ASSERT(source.present() && source.type() == type_);
  if (source.may_have_nulls()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (source.is_null(rows[i])) mark_null(size_ + i);
    }
  }
  if (holds_bytes(type_)) {
    const std::uint32_t* const offsets = source.offsets().data();
    std::size_t bytes = values_.size();
    for (const row_index row : rows) bytes += offsets[row + 1] - offsets[row];
    check_offsets(bytes);
    gather_texts(source, rows, bytes, values_, ends_.extend(rows.size()));
    size_ += rows.size();
  } else if (type_ == data_type::map) {
    for (const row_index row : rows) append(source.entries(row));
  } else {
    char* to = values_.extend(rows.size() * element_bytes(type_));
    (type_ == data_type::boolean ? gather<1> : gather<8>)(source.bytes().data(), rows, to);
    size_ += rows.size();
  }
}

column column_builder::finish() {
  const std::size_t rows = std::exchange(size_, 0);
  while (!validity_.empty() && validity_.size() * 64 < rows) validity_.push_back(all_valid);
  if (has_offsets(type_)) {
    check_offsets(0);
    return {type_, values_.share(), ends_.share(), validity_.share()};
  }
  if (type_ == data_type::boolean) return {type_, values_.share(), validity_.share()};
  return {type_, values_.share().as<std::int64_t>(), validity_.share()};
}

void column_builder::check_offsets(std::size_t elements) {
  require_offsets_fit(elements);
  if (ends_.empty()) ends_.push_back(0);
}

void column_builder::mark_null(std::size_t row) {
  while (validity_.size() <= row / 64) validity_.push_back(all_valid);
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
}

}  // namespace cep
