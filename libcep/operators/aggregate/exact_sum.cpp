#include "libcep/operators/aggregate/exact_sum.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace cep {
namespace {

constexpr unsigned digit_bits = 32;
constexpr std::int64_t digit_mask = (std::int64_t{1} << digit_bits) - 1;
constexpr unsigned fraction_bits = 52;
constexpr int smallest_exponent = -1074;

/// The digits of the sum times `sign`, each in its range; nothing if that is negative.
std::optional<std::vector<std::int64_t>> carried(std::vector<std::int64_t> digits, int sign) {
  std::int64_t carry = 0;
  for (std::int64_t& digit : digits) {
    carry += sign * digit;
    digit = carry & digit_mask;
    carry >>= digit_bits;
  }
  if (carry < 0) return std::nullopt;
  digits.push_back(carry);
  return digits;
}

double to_double(const std::vector<std::int64_t>& digits, std::size_t lowest_place) {
  // The top digits hold more than enough bits, and the rest matter only in breaking a tie.
  __uint128_t top = 0;
  std::size_t left = digits.size();
  while (left > 0 && top >> (3 * digit_bits) == 0) {
    top = top << digit_bits | static_cast<std::uint64_t>(digits[--left]);
  }
  for (std::size_t i = 0; i < left; ++i) top |= digits[i] != 0 ? 1U : 0U;
  return std::ldexp(static_cast<double>(top),
                    static_cast<int>((lowest_place + left) * digit_bits) + smallest_exponent);
}

}  // namespace

std::int64_t& exact_sum::digit(std::size_t place) {
  if (digits_.empty()) lowest_place_ = place;
  if (place < lowest_place_) {
    digits_.insert(digits_.begin(), lowest_place_ - place, 0);
    lowest_place_ = place;
  }
  if (place - lowest_place_ >= digits_.size()) digits_.resize(place - lowest_place_ + 1);
  return digits_[place - lowest_place_];
}

void exact_sum::count(double number, int times) {
  numbers_ += times;
  if (!std::isfinite(number)) {
    if (!(number < 0)) positive_infinities_ += times;
    if (!(number > 0)) negative_infinities_ += times;
    return;
  }
  // A subnormal number has no leading 1, and the exponent of the smallest normal one.
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(number));
  const std::uint64_t exponent = std::isnormal(number) ? (bits >> fraction_bits) - 1 : 0;
  __uint128_t rest = __uint128_t{bits - (exponent << fraction_bits)} << (exponent % digit_bits);
  for (std::size_t place = exponent / digit_bits; rest != 0; rest >>= digit_bits) {
    digit(place++) += (number < 0 ? -times : times) * static_cast<std::int64_t>(rest & digit_mask);
  }
}

void exact_sum::combine(const exact_sum& other, int sign) {
  for (std::size_t i = 0; i < other.digits_.size(); ++i)
    digit(other.lowest_place_ + i) += sign * other.digits_[i];
  numbers_ += sign * other.numbers_;
  positive_infinities_ += sign * other.positive_infinities_;
  negative_infinities_ += sign * other.negative_infinities_;
}

void exact_sum::save(encoder& out) const {
  out.write_array<std::int64_t>(digits_);
  out.write<std::uint64_t>(lowest_place_);
  for (const std::int64_t count : {numbers_, positive_infinities_, negative_infinities_})
    out.write(count);
}

void exact_sum::load(decoder& in) {
  constexpr std::size_t places_of_any_double = 70;
  digits_ = in.read_array<std::int64_t>();
  lowest_place_ = in.read<std::uint64_t>();
  decoder::expect(lowest_place_ < places_of_any_double);
  for (std::int64_t* count : {&numbers_, &positive_infinities_, &negative_infinities_})
    *count = in.read<std::int64_t>();
}

std::optional<double> exact_sum::total() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (numbers_ == 0) return std::nullopt;
  if (positive_infinities_ > 0) {
    return negative_infinities_ > 0 ? std::numeric_limits<double>::quiet_NaN() : infinity;
  }
  if (negative_infinities_ > 0) return -infinity;
  if (const auto digits = carried(digits_, 1)) return to_double(*digits, lowest_place_);
  return -to_double(carried(digits_, -1).value(), lowest_place_);
}

std::optional<double> exact_sum::mean() const {
  const std::optional<double> sum = total();
  return sum ? *sum / static_cast<double>(numbers_) : sum;
}

}  // namespace cep
