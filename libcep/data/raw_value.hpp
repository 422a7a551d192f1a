// One value of any type, as a column holds it: see column::raw.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/data/column.hpp"

namespace cep {

/// Nothing is NULL.
using raw_value = std::optional<std::string_view>;

inline raw_value raw_at(const column& values, row_index row) {
  return values.is_null(row) ? raw_value() : values.raw(row);
}

/// For the types of fixed width. Bytes that are missing are zeros.
template <class T>
T from_raw(std::string_view raw) {
  T item{};
  if (raw.size() >= sizeof item) std::memcpy(static_cast<void*>(&item), raw.data(), sizeof item);
  return item;
}

template <class T>
void append_raw(std::string& out, const T& item) {
  out.append(reinterpret_cast<const char*>(&item), sizeof item);
}

/// Swaps between a word and the eight bytes that are ordered as it is.
constexpr std::uint64_t to_ordered_bytes(std::int64_t word) {
  return __builtin_bswap64(static_cast<std::uint64_t>(word) ^ std::uint64_t{1} << 63U);
}
constexpr std::int64_t from_ordered_bytes(std::uint64_t bytes) {
  return static_cast<std::int64_t>(__builtin_bswap64(bytes) ^ std::uint64_t{1} << 63U);
}

}  // namespace cep
