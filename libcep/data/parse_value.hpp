// Text to values, without allocating. Each function reads the whole text, which the caller has
// trimmed, and gives nothing for a value that does not fit: none is ever altered to fit.
// time_format.hpp reads timestamps by a pattern.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libcep/data/time.hpp"
#include "libcep/data/time_zone.hpp"

namespace cep {

/// Digits with an optional sign. Leading zeros are allowed.
std::optional<std::int64_t> parse_bigint(std::string_view text);

/// The nearest double to a decimal number with an optional sign and exponent; also NaN, inf and
/// Infinity in any letter case. A number too large for a double is refused.
std::optional<double> parse_double(std::string_view text, char decimal_mark = '.');

/// true, false, t, f, yes, no, y, n, 1 and 0, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// What parse_duration reads, with an optional minus sign.
std::optional<duration> parse_interval(std::string_view text);

/// How to read a date that ends with its year, such as 03/04/2024.
enum class date_order : std::uint8_t {
  /// Refuse it, unless it is written with dots, which put the day first.
  unknown,
  day_first,
  month_first,
};

/// Reads a date (2024-03-04, 2024/3/4, 04.03.2024, 4/3/2024, 4/3/24, 04-03-2024), then optionally
/// `T` or a space and a time (9:05, 09:05:07, 09:05:07.25, 9:05 PM), then optionally an offset (Z,
/// UTC, +01, +0100, +01:00, or an abbreviation that `zone` uses). Without an offset the time is
/// local to `zone`. Digits beyond nanoseconds are dropped.
std::optional<timestamp> parse_timestamp(std::string_view text,
                                         date_order order = date_order::unknown,
                                         const time_zone& zone = {});

}  // namespace cep
