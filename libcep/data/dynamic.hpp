// How the types are held whose values differ in kind: NUMBER and VARIANT. The bytes are part of the
// stored format, and are ordered as the values are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/data/raw_value.hpp"
#include "libcep/data/row_key.hpp"

namespace cep {

/// A NUMBER is held as these two, in ordered bytes.
struct dynamic_number {
  static constexpr std::size_t bytes = 16;

  double real = 0;
  /// Only if it is_whole.
  std::int64_t whole = 0;

  static dynamic_number of(std::int64_t number) { return {static_cast<double>(number), number}; }
  /// A DOUBLE with no fraction counts as a BIGINT, so that 20.0 and 20 are one key.
  static dynamic_number of(double number) {
    return {number, number >= -0x1p63 && number < 0x1p63 ? static_cast<std::int64_t>(number) : 0};
  }
  static dynamic_number read(std::string_view raw) {
    const auto [first, second] = from_raw<std::array<std::uint64_t, 2>>(raw);
    return {from_key_word(from_ordered_bytes(first)), from_ordered_bytes(second)};
  }

  bool is_whole() const { return static_cast<double>(whole) == real; }
  void append_to(std::string& out) const {
    append_raw(out, std::array{to_ordered_bytes(to_key_word(real)), to_ordered_bytes(whole)});
  }
};

/// A VARIANT begins with one of these. A number's NUMBER follows, and then comes its text: that of
/// a string, or else its JSON.
enum class variant_kind : char { number, string, other };

inline variant_kind kind_of_variant(std::string_view raw) { return from_raw<variant_kind>(raw); }

inline std::string_view text_of_variant(std::string_view raw) {
  const bool is_number = kind_of_variant(raw) == variant_kind::number;
  return raw.substr(std::min(raw.size(), 1 + (is_number ? dynamic_number::bytes : 0)));
}

}  // namespace cep
