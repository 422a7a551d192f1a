// The types of values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cep {

/// These are the *plain* types; `map` holds BIGINT keys and values, as a heat map's cells do. The
/// functions below make the others. Equal types are equal numbers within one process, so store a
/// type with an encoder, and never as its number.
enum class data_type : std::uint32_t { boolean, bigint, real, varchar, timestamp, interval, map };

/// The values are stored in checkpoints.
enum class type_family : std::uint8_t { plain, decimal, number, variant, array, map, row };

inline constexpr unsigned type_family_shift = 24;

constexpr type_family family_of(data_type type) {
  return static_cast<type_family>(static_cast<std::uint32_t>(type) >> type_family_shift);
}
constexpr data_type type_in_family(type_family family, std::uint32_t index = 0) {
  return static_cast<data_type>(static_cast<std::uint32_t>(family) << type_family_shift | index);
}

constexpr bool is_plain(data_type type) { return family_of(type) == type_family::plain; }
constexpr bool is_decimal(data_type type) { return family_of(type) == type_family::decimal; }
constexpr bool is_nested(data_type type) { return family_of(type) >= type_family::array; }

inline constexpr int max_decimal_digits = 38;

/// `scale` of the `precision` digits follow the point.
constexpr data_type decimal_type(int precision, int scale) {
  return type_in_family(type_family::decimal, static_cast<std::uint32_t>(precision * 256 + scale));
}
constexpr int precision_of(data_type decimal) { return static_cast<int>(decimal) / 256 % 256; }
constexpr int scale_of(data_type decimal) { return static_cast<int>(decimal) % 256; }

/// Each value is a BIGINT or a DOUBLE, and behaves as that.
inline constexpr data_type number_type = type_in_family(type_family::number);
/// Each value is any JSON value but null.
inline constexpr data_type variant_type = type_in_family(type_family::variant);

struct type_member {
  /// Empty unless it is a field of a ROW.
  std::string name;
  data_type type = data_type::bigint;

  friend bool operator==(const type_member&, const type_member&) = default;
};

inline constexpr std::size_t max_type_depth = 32;

/// Each throws user_error for a type that is nested too deeply, or that cannot be a member.
data_type array_type(data_type item);
data_type map_type(data_type key, data_type item);
data_type row_type(std::vector<type_member> fields);
data_type nested_type(type_family family, std::vector<type_member> members);

/// An ARRAY's item; a MAP's key and item; a ROW's fields. They last as long as the program.
std::span<const type_member> members_of(data_type nested);

/// What a program's own stages are given in its place: DOUBLE for a DECIMAL, BIGINT for a NUMBER,
/// and JSON text for the rest.
constexpr data_type plain_type(data_type type) {
  if (is_plain(type)) return type;
  if (is_decimal(type)) return data_type::real;
  return type == number_type ? data_type::bigint : data_type::varchar;
}

/// The SQL name: "BIGINT", "DECIMAL(10, 2)", "ARRAY<VARCHAR>".
std::string_view to_string(data_type type);

/// Reads a SQL type in any letter case, the narrower ones (INT, FLOAT, TEXT) too. Throws as
/// nested_type does.
std::optional<data_type> parse_data_type(std::string_view name);

}  // namespace cep
