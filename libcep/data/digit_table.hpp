// Writes long lists of integers, which are worth bringing a table of digits into the cache.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "libcep/data/format_value.hpp"

namespace cep {
namespace detail {

/// The four digits of each number below 10,000, as eight_digits gives them.
inline constexpr auto four_digits = [] {
  std::array<std::uint32_t, 10'000> table{};
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = static_cast<std::uint32_t>(eight_digits(i) >> 32U);
  }
  return table;
}();

/// The same as eight_digits.
inline std::uint64_t look_up_digits(std::uint64_t number) {
  const std::uint32_t high = static_cast<std::uint32_t>(number) / 10'000;
  return four_digits[high] | std::uint64_t{four_digits[number - 10'000 * std::uint64_t{high}]}
                                 << 32U;
}

}  // namespace detail

/// write_bigint for the numbers of a list.
class integer_writer {
 public:
  [[gnu::always_inline]] char* operator()(char* out, std::int64_t number) {
    const auto bits = static_cast<std::uint64_t>(number);
    const std::uint64_t size = number < 0 ? 0 - bits : bits;
    *out = '-';
    out += number < 0 ? 1 : 0;
    if (size < group) return write_first(out, size);
    // Long numbers are mostly times and ids, which begin as the one before did.
    if (size - round_ >= group) {
      const std::uint64_t high = size / group;
      round_ = high * group;
      const char* const end =
          high < group ? write_first(leading_.data(), high)
                       : write_later(write_first(leading_.data(), high / group), high % group);
      leading_size_ = static_cast<std::size_t>(end - leading_.data());
    }
    // A word at a time, as they were stored: one wider load would wait for both stores.
    std::memcpy(out, leading_.data(), 8);
    if (leading_size_ > 8)
      std::memcpy(out + leading_size_ - 8, leading_.data() + leading_size_ - 8, 8);
    return write_later(out + leading_size_, size - round_);
  }

 private:
  static constexpr std::uint64_t group = detail::nine_digits_start;

  static char* write_first(char* out, std::uint64_t number) {
    const std::uint64_t digits = detail::look_up_digits(number);
    const auto zeros =
        static_cast<unsigned>(std::countr_zero(digits | std::uint64_t{1} << 56U)) / 8;
    detail::store_digits(out, digits >> (8 * zeros));
    return out + 8 - zeros;
  }

  static char* write_later(char* out, std::uint64_t number) {
    detail::store_digits(out, detail::look_up_digits(number));
    return out + 8;
  }

  /// The latest long number less its last eight digits, and the text of the others.
  std::uint64_t round_ = 0;
  std::array<char, 16> leading_{};
  std::size_t leading_size_ = 0;
};

}  // namespace cep
