// Exact decimal numbers, each held as its digits without the point. Whatever drops digits rounds
// half away from zero, and whatever does not fit gives nothing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/data/raw_value.hpp"

namespace cep {

using unscaled = __int128_t;

inline constexpr auto powers_of_ten = [] {
  std::array<unscaled, max_decimal_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

constexpr unscaled power_of_ten(int exponent) {
  return powers_of_ten[static_cast<std::size_t>(exponent)];
}

constexpr bool fits_decimal(unscaled digits, data_type type) {
  return digits < power_of_ten(precision_of(type)) && digits > -power_of_ten(precision_of(type));
}

/// The digits of a DECIMAL or a BIGINT. A wide DECIMAL is sixteen bytes that are ordered as it is.
inline unscaled unscaled_of(std::string_view raw) {
  if (raw.size() < sizeof(unscaled)) return from_raw<std::int64_t>(raw);
  const auto [high, low] = from_raw<std::array<std::uint64_t, 2>>(raw);
  return unscaled{from_ordered_bytes(high)} << 64U | __builtin_bswap64(low);
}

inline void append_unscaled(std::string& out, unscaled digits, data_type type) {
  if (holds_integers(type)) return append_raw(out, static_cast<std::int64_t>(digits));
  append_raw(out, std::array{to_ordered_bytes(static_cast<std::int64_t>(digits >> 64U)),
                             __builtin_bswap64(static_cast<std::uint64_t>(digits))});
}

/// The same number with so many more places, or fewer.
std::optional<unscaled> add_places(unscaled digits, int places);

/// Digits with an optional sign, decimal mark and exponent.
std::optional<unscaled> parse_decimal(std::string_view text, data_type type, char mark = '.');
/// The narrowest type that holds a number which is written in digits and perhaps a point.
std::optional<data_type> decimal_type_of(std::string_view text);

/// By the shortest digits that give the double.
std::optional<unscaled> to_decimal(double number, data_type type);
/// The nearest double.
double decimal_to_double(unscaled digits, int scale);

/// With all its places: 2.50.
void append_decimal(std::string& out, unscaled digits, int scale);

}  // namespace cep
