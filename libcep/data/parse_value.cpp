#include "libcep/data/parse_value.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <fast_float/fast_float.h>

#include "libcep/data/time_scanner.hpp"

namespace cep {
namespace {

bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() && time_scanner(text).skip_word(word);
}

/// Reads eight bytes that must match a layout, in which '0' stands for any digit. Byte i of the
/// result is the number that digits i and i + 1 make. `digit_bytes` masks the layout's digits.
std::optional<std::uint64_t> digit_pairs(const char* text, const char* layout,
                                         std::uint64_t digit_bytes) {
  std::uint64_t word = 0;
  std::uint64_t expected = 0;
  std::memcpy(&word, text, sizeof word);
  std::memcpy(&expected, layout, sizeof expected);
  word ^= expected;
  const std::uint64_t above_nine = (word | (word + 0x0606060606060606U)) & 0xF0F0F0F0F0F0F0F0U;
  if ((above_nine | (word & ~digit_bytes)) != 0) return std::nullopt;
  return word * 10 + (word >> 8U);
}

/// Takes "2024-03-04T09:05:07" or "2024-03-04 09:05:07", the commonest form, in three loads.
bool take_iso(time_scanner& in, civil_time& shown) {
  constexpr std::size_t length = 19;
  std::string_view& text = in.rest();
  if (text.size() < length || (text[10] != 'T' && text[10] != ' ')) return false;
  const auto century = digit_pairs(text.data(), "0000-00-", 0x00FFFF00FFFFFFFFU);
  const auto date = digit_pairs(text.data() + 2, "00-00-00", 0xFFFF00FFFF00FFFFU);
  const auto clock = digit_pairs(text.data() + 11, "00:00:00", 0xFFFF00FFFF00FFFFU);
  if (!century || !date || !clock) return false;
  const auto byte = [](std::uint64_t word, unsigned index) {
    return static_cast<int>((word >> (8 * index)) & 0xFFU);
  };
  shown = {byte(*century, 0) * 100 + byte(*date, 0),
           byte(*date, 3),
           byte(*date, 6),
           byte(*clock, 0),
           byte(*clock, 3),
           byte(*clock, 6)};
  text.remove_prefix(length);
  return true;
}

void take_date(time_scanner& in, date_order order, civil_time& shown) {
  const int first = in.number(1, 4);
  const int first_digits = in.digits();
  const char separator = in.skip('/') ? '/' : in.skip('.') ? '.' : '-';
  if (separator == '-') in.require(in.skip('-'));
  shown.month = in.number(1, 2);
  in.require(in.skip(separator));
  if (first_digits == 4) {
    shown.year = first;
    shown.day = in.number(1, 2);
    return;
  }
  in.require(first_digits <= 2 && (order != date_order::unknown || separator == '.'));
  shown.day = first;
  if (order == date_order::month_first) std::swap(shown.day, shown.month);
  shown.year = in.number(2, 4);
  if (in.digits() != 2) return;
  // 24-03-04 may as well begin with its year, and 1.2.24 alone is more often a version.
  in.require(separator == '/' || (separator == '.' && !in.rest().empty()));
  shown.year = time_scanner::full_year(shown.year);
}

/// Takes the time of day, if there is one, and tells whether it has seconds.
bool take_clock(time_scanner& in, civil_time& shown) {
  if (in.rest().empty()) return false;
  if (!in.skip_word("T")) {
    in.skip(',');
    in.require(in.skip_spaces());
  }
  shown.hour = in.number(1, 2);
  in.require(in.skip(':'));
  shown.minute = in.number(2, 2);
  if (!in.skip(':')) return false;
  shown.second = in.number(2, 2);
  return true;
}

}  // namespace

std::optional<std::int64_t> parse_bigint(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  // Nineteen digits cannot wrap an unsigned sum.
  constexpr std::size_t max_digits = 19;
  while (text.size() > max_digits && text.front() == '0') text.remove_prefix(1);
  if (text.empty() || text.size() > max_digits) return std::nullopt;
  std::uint64_t total = 0;
  for (const char character : text) {
    const auto digit = static_cast<unsigned char>(character - '0');
    if (digit > 9) return std::nullopt;
    total = total * 10 + digit;
  }
  constexpr std::uint64_t highest = std::numeric_limits<std::int64_t>::max();
  if (total > highest + (negative ? 1U : 0U)) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - total : total);
}

std::optional<double> parse_double(std::string_view text, char decimal_mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const char* end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto result = fast_float::from_chars_advanced(text.data(), end, number, options);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  if (!std::isfinite(number)) [[unlikely]] {
    if (text.starts_with('-')) text.remove_prefix(1);
    if (!is_word(text, "nan") && !is_word(text, "inf") && !is_word(text, "infinity")) {
      return std::nullopt;
    }
  }
  return number;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const auto is = [&](std::string_view word) {
    return is_word(text, word) || is_word(text, word.substr(0, 1));
  };
  if (is("true") || is("yes") || text == "1") return true;
  if (is("false") || is("no") || text == "0") return false;
  return std::nullopt;
}

std::optional<duration> parse_interval(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  auto length = parse_duration(text);
  if (!length && text.find(':') != std::string_view::npos &&
      text.find_first_not_of("0123456789:.") == std::string_view::npos) {
    // A time of day is the time since midnight.
    if (const auto time = parse_timestamp("1970-01-01 " + std::string(text)))
      length = time->time_since_epoch();
  }
  return length && negative ? -*length : length;
}

std::optional<timestamp> parse_timestamp(std::string_view text, date_order order,
                                         const time_zone& zone) {
  time_scanner in(text);
  civil_time shown;
  bool has_seconds = take_iso(in, shown);
  if (!has_seconds) {
    take_date(in, order, shown);
    has_seconds = take_clock(in, shown);
  }
  if (has_seconds && (in.skip('.') || in.skip(','))) shown.nanosecond = in.fraction();
  time_scanner::fold_leap_second(shown);
  in.skip_spaces();
  if (const bool after_noon = in.skip_word("PM"); after_noon || in.skip_word("AM")) {
    shown.hour = in.full_hour(shown.hour, after_noon);
    in.skip_spaces();
  }
  if (in.finished()) return zone.at(shown);
  const std::string_view name = in.rest();
  const auto offset = take_utc_offset(in.rest());
  if (!offset && in.skip_word(name) && in.finished()) return zone.at(shown, name);
  // Go prints the zone's name after its offset.
  if (in.skip_spaces() && in.rest().size() <= 5) {
    while (!in.rest().empty() && in.rest()[0] >= 'A' && in.rest()[0] <= 'Z')
      in.rest().remove_prefix(1);
  }
  return offset && in.finished() ? from_civil(shown, *offset) : std::nullopt;
}

}  // namespace cep
