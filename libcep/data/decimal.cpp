#include "libcep/data/decimal.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "libcep/data/format_value.hpp"
#include "libcep/data/parse_value.hpp"

namespace cep {
namespace {

std::string_view take_decimal_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return std::exchange(text, text.substr(count)).substr(0, count);
}

/// The number with so many places, unless it is so near a half that its shortest digits decide.
/// Those differ from it by at most one part in 2^53, and so does the rounded product.
std::optional<std::int64_t> plainly_rounded(double number, int scale) {
  if (scale > max_narrow_digits) return std::nullopt;
  const double scaled =
      std::abs(number) * static_cast<double>(static_cast<std::int64_t>(power_of_ten(scale)));
  const double doubt = scaled * 0x1p-51;
  if (!(doubt < 0.5)) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(scaled);
  const double past_half = scaled - static_cast<double>(whole) - 0.5;
  if (std::abs(past_half) <= doubt) return std::nullopt;
  const std::int64_t rounded = whole + (past_half > 0 ? 1 : 0);
  return number < 0 ? -rounded : rounded;
}

}  // namespace

std::optional<unscaled> add_places(unscaled digits, int places) {
  if (places == 0 || digits == 0) return digits;
  if (places < -max_decimal_digits) return 0;
  if (places > max_decimal_digits) return std::nullopt;
  if (places > 0) {
    const bool overflows = __builtin_mul_overflow(digits, power_of_ten(places), &digits);
    return overflows ? std::nullopt : std::optional(digits);
  }
  const unscaled unit = power_of_ten(-places);
  const unscaled rest = digits % unit;
  return digits / unit + (rest >= unit / 2 ? 1 : rest <= -unit / 2 ? -1 : 0);
}

std::optional<unscaled> parse_decimal(std::string_view text, data_type type, char mark) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = take_decimal_digits(text);
  if (text.starts_with(mark)) text.remove_prefix(1);
  const std::string_view fraction = take_decimal_digits(text);
  std::optional<std::int64_t> exponent = 0;
  if (!text.empty())
    exponent = (text[0] | ' ') == 'e' ? parse_bigint(text.substr(1)) : std::nullopt;
  if (!exponent || whole.size() + fraction.size() == 0) return std::nullopt;

  // So many more digits are to be taken.
  std::int64_t left = std::ssize(whole) + scale_of(type) +
                      std::clamp<std::int64_t>(*exponent, INT32_MIN, INT32_MAX);
  unscaled digits = 0;
  for (const std::string_view part : {whole, fraction}) {
    for (std::size_t i = 0; i < part.size() && left >= 0; ++i, --left) {
      if (left > 0 && digits >= power_of_ten(max_decimal_digits - 1)) return std::nullopt;
      digits = left > 0 ? digits * 10 + (part[i] - '0') : digits + (part[i] >= '5' ? 1 : 0);
    }
  }
  const auto scaled = add_places(digits, static_cast<int>(std::clamp<std::int64_t>(left, 0, 99)));
  if (!scaled || !fits_decimal(*scaled, type)) return std::nullopt;
  return is_negative ? -*scaled : *scaled;
}

std::optional<data_type> decimal_type_of(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  while (text.starts_with('0')) text.remove_prefix(1);
  const std::size_t whole = take_decimal_digits(text).size();
  if (text.starts_with('.')) text.remove_prefix(1);
  const std::size_t places = take_decimal_digits(text).size();
  if (!text.empty() || whole + places > max_decimal_digits) return std::nullopt;
  return decimal_type(std::max(static_cast<int>(whole + places), 1), static_cast<int>(places));
}

std::optional<unscaled> to_decimal(double number, data_type type) {
  if (const auto digits = plainly_rounded(number, scale_of(type)))
    return fits_decimal(*digits, type) ? std::optional<unscaled>(*digits) : std::nullopt;
  std::array<char, max_formatted_bytes> text{};
  return parse_decimal({text.data(), write_double(text.data(), number)}, type);
}

double decimal_to_double(unscaled digits, int scale) {
  // Both sides of the division are then exact.
  constexpr unscaled exact_limit = unscaled{1} << 53U;
  if (digits < exact_limit && digits > -exact_limit && scale <= max_narrow_digits) {
    return static_cast<double>(static_cast<std::int64_t>(digits)) /
           static_cast<double>(static_cast<std::int64_t>(power_of_ten(scale)));
  }
  std::string text;
  append_decimal(text, digits, scale);
  return parse_double(text).value_or(0);
}

void append_decimal(std::string& out, unscaled digits, int scale) {
  if (digits < 0) out += '-';
  const auto size = static_cast<__uint128_t>(digits);
  const __uint128_t magnitude = digits < 0 ? 0 - size : size;
  std::array<char, 2 * max_formatted_bytes> text{};
  const std::string_view all(text.data(),
                             magnitude <= INT64_MAX
                                 ? write_bigint(text.data(), static_cast<std::int64_t>(magnitude))
                                 : fmt::format_to(text.data(), "{}", magnitude));
  const auto places = static_cast<std::size_t>(scale);
  const std::size_t whole = all.size() - std::min(all.size(), places);
  out += whole == 0 ? "0" : all.substr(0, whole);
  if (places == 0) return;
  out.append(1, '.').append(places - (all.size() - whole), '0').append(all.substr(whole));
}

}  // namespace cep
