#include "libcep/data/format_value.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include <fmt/compile.h>

#include "libcep/data/digit_table.hpp"
#include "libcep/data/time_zone.hpp"

namespace cep {
namespace {

using detail::eight_digits;
using detail::nine_digits_start;
using detail::store_digits;

constexpr std::size_t whole_second_bytes = 19;

char* write_word(char* out, std::string_view word) {
  return std::copy(word.begin(), word.end(), out);
}

/// Writes the first nine decimals of a fraction, without the zeros that end them, but at least one.
char* write_decimals(char* out, std::uint64_t billionths) {
  const std::uint64_t later = eight_digits(billionths % nine_digits_start);
  out[0] = '.';
  out[1] = static_cast<char>('0' + billionths / nine_digits_start);
  store_digits(out + 2, later);
  return out + 10 - std::countl_zero(later) / 8;
}

char* write_fraction(char* out, std::uint64_t nanos) {
  return nanos == 0 ? out : write_decimals(out, nanos);
}

void write_whole_second(char* out, timestamp time) {
  const civil_time shown = to_civil(time);
  const auto put = [out](std::size_t at, int number) {
    out[at] = static_cast<char>('0' + number / 10);
    out[at + 1] = static_cast<char>('0' + number % 10);
  };
  write_word(out, "0000-00-00T00:00:00");
  put(0, shown.year / 100);
  put(2, shown.year % 100);
  put(5, shown.month);
  put(8, shown.day);
  put(11, shown.hour);
  put(14, shown.minute);
  put(17, shown.second);
}

char* write_any_double(char* out, double number) {
  if (std::isnan(number)) return write_word(out, "NaN");
  if (std::isinf(number)) return write_word(out, number < 0 ? "-Infinity" : "Infinity");
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), number);
  const bool is_plain_integer = std::abs(number) < 1e16 && number == std::trunc(number);
  return is_plain_integer ? write_word(end, ".0") : end;
}

}  // namespace

char* detail::write_long(char* out, std::uint64_t number) {
  const std::uint64_t high = number / nine_digits_start;
  out = high < nine_digits_start ? write_short(out, high) : write_long(out, high);
  store_digits(out, eight_digits(number % nine_digits_start));
  return out + 8;
}

char* write_double(char* out, double number) {
  // Most data has a few decimals. No two decimals of up to 15 digits give the same double, so one
  // that gives this double is its shortest form, and the general search is not needed.
  const double size = std::abs(number);
  if (!(size < 1e9) || (size < 1e-4 && size != 0)) return write_any_double(out, number);
  constexpr std::int64_t million = 1'000'000;
  const auto halves = static_cast<std::int64_t>(size * (2 * million));
  const std::int64_t millionths = (halves + 1) >> 1U;
  if (static_cast<double>(millionths) / million != size) return write_any_double(out, number);
  *out = '-';
  out = write_bigint(out + (std::signbit(number) ? 1 : 0), millionths / million);
  return write_decimals(out, static_cast<std::uint64_t>(millionths % million) * 1'000);
}

char* write_boolean(char* out, bool truth) { return write_word(out, truth ? "true" : "false"); }

char* write_interval(char* out, duration length) {
  if (length < duration::zero()) *out++ = '-';
  out = write_bigint(out, std::abs(length.count() / nanos_per(time_unit::s)));
  out = write_fraction(
      out, static_cast<std::uint64_t>(std::abs(length.count() % nanos_per(time_unit::s))));
  *out = 's';
  return out + 1;
}

char* write_timestamp(char* out, timestamp time) { return timestamp_writer().write(out, time); }

char* timestamp_writer::write(char* out, timestamp time) {
  const std::int64_t second = floor_divide(to_nanos(time), nanos_per(time_unit::s));
  if (second != second_) {
    second_ = second;
    write_whole_second(text_.data(), time);
  }
  std::memcpy(out, text_.data(), text_.size());
  const std::int64_t rest = to_nanos(time) % nanos_per(time_unit::s);
  out =
      write_fraction(out + whole_second_bytes,
                     static_cast<std::uint64_t>(rest < 0 ? rest + nanos_per(time_unit::s) : rest));
  *out = 'Z';
  return out + 1;
}

char* write_map(char* out, std::span<const map_entry> entries) {
  integer_writer write_listed;
  *out++ = '{';
  for (const map_entry& entry : entries) {
    *out++ = '"';
    out = write_word(write_listed(out, entry.key), "\":");
    out = write_listed(out, entry.value);
    *out++ = ',';
  }
  if (!entries.empty()) --out;
  *out = '}';
  return out + 1;
}

std::string format_value(const value& item) {
  if (is_null(item)) return "NULL";
  const auto* entries = std::get_if<std::vector<map_entry>>(&item);
  std::string text(max_map_bytes(entries == nullptr ? 0 : entries->size()), '\0');
  char* end = text.data();
  switch (type_of(item)) {
    case data_type::boolean: end = write_boolean(end, std::get<bool>(item)); break;
    case data_type::bigint: end = write_bigint(end, std::get<std::int64_t>(item)); break;
    case data_type::real: end = write_double(end, std::get<double>(item)); break;
    case data_type::varchar: return std::get<std::string>(item);
    case data_type::timestamp: end = write_timestamp(end, std::get<timestamp>(item)); break;
    case data_type::interval: end = write_interval(end, std::get<duration>(item)); break;
    case data_type::map: end = write_map(end, *entries); break;
  }
  return {text.data(), end};
}

}  // namespace cep
