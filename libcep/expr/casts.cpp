// CAST between types. Text is read and written in the forms that sources and sinks use.
#include <algorithm>

#include <absl/strings/ascii.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/checked_math.hpp"
#include "libcep/expr/raw_function.hpp"

namespace cep {
namespace {

using std::int64_t;

template <class T>
scalar_function reading(std::optional<T> (*parse)(std::string_view)) {
  return make_function([parse](std::string_view text) -> fallible<T> {
    const auto trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
    if (const auto parsed = parse({trimmed.data(), trimmed.size()})) return *parsed;
    return rejection{"unreadable text"};
  });
}

template <class T>
scalar_function writing(char* (*write)(char*, T)) {
  return make_function([write, text = std::array<char, max_formatted_bytes>()](T item) mutable {
    return std::string_view(text.data(), write(text.data(), item));
  });
}

std::vector<scalar_function> all_casts() {
  return {
      make_function([](int64_t number) { return static_cast<double>(number); }),
      make_function([](double number) { return checked_integer(number); }),
      make_function([](int64_t number) { return number != 0; }),
      make_function([](double number) { return number != 0; }),
      make_function([](bool truth) { return truth ? 1 : 0; }),
      make_function([](bool truth) { return truth ? 1.0 : 0.0; }),
      reading(parse_bigint),
      reading(parse_boolean),
      reading(parse_interval),
      reading(+[](std::string_view text) { return parse_double(text); }),
      reading(+[](std::string_view text) { return parse_timestamp(text); }),
      writing(write_bigint),
      writing(write_double),
      writing(write_boolean),
      writing(write_interval),
      writing(write_timestamp),
      make_function([text = std::string()](std::span<const map_entry> entries) mutable {
        text.resize(max_map_bytes(entries.size()));
        return std::string_view(text.data(), write_map(text.data(), entries));
      }),
  };
}

raw_kernel cast_of_decimal(data_type from, data_type to) {
  return [scale = is_decimal(from) ? scale_of(from) : 0, to](const raw_arguments& in,
                                                             raw_result& out) {
    const unscaled digits = in[0].size() == 1 ? in[0][0] : unscaled_of(in[0]);
    if (is_decimal(to)) return out.set_decimal(add_places(digits, scale_of(to) - scale), to);
    if (to == data_type::real) return append_raw(out.bytes, decimal_to_double(digits, scale));
    if (to == data_type::boolean) return append_raw(out.bytes, digits != 0);
    const unscaled whole = digits / power_of_ten(scale);
    if (whole != static_cast<int64_t>(whole)) out.fault = overflow.reason;
    append_raw(out.bytes, static_cast<int64_t>(whole));
  };
}

/// The values of all the rows are written side by side, those that are NULL too.
scalar_function real_to_decimal(data_type to) {
  const auto cast = [to, bytes = std::string()](kernel_call& call) mutable {
    bytes.clear();
    for (std::size_t row = 0; row < call.count; ++row) {
      const auto digits =
          call.nulls[row] != 0 ? unscaled{0} : to_decimal(call.arguments[0].as<double>()[row], to);
      if (!digits) call.fail(row, overflow.reason);
      append_unscaled(bytes, digits.value_or(0), to);
    }
    if (holds_integers(to)) return void(bytes.copy(static_cast<char*>(call.results), bytes.size()));
    const char* const kept = call.memory->keep(bytes).data();
    auto* const results = static_cast<std::string_view*>(call.results);
    for (std::size_t row = 0; row < call.count; ++row)
      results[row] = {kept + row * sizeof(unscaled), sizeof(unscaled)};
  };
  return {{{data_type::real}}, to, cast};
}

raw_kernel cast_of_number(data_type to) {
  return [to](const raw_arguments& in, raw_result& out) {
    const auto number = dynamic_number::read(in[0]);
    if (to == data_type::real) return append_raw(out.bytes, number.real);
    if (to == data_type::boolean) return append_raw(out.bytes, number.real != 0);
    if (!number.is_whole()) out.fault = checked_integer(number.real).reason;
    append_raw(out.bytes, number.whole);
  };
}

bool is_numeric_or_boolean(data_type type) { return plain_type(type) <= data_type::real; }

bool converts(data_type from, data_type to) {
  if (from == to || from == data_type::varchar || to == data_type::varchar)
    return to != data_type::map;
  if (to == data_type::map) return false;
  if (from == variant_type || to == variant_type) return from != data_type::map;
  if (!is_nested(from) || !is_nested(to))
    return is_numeric_or_boolean(from) && is_numeric_or_boolean(to);
  const auto member_converts = [](const type_member& one, const type_member& other) {
    return converts(one.type, other.type);
  };
  return family_of(from) == family_of(to) &&
         std::ranges::equal(members_of(from), members_of(to), member_converts);
}

/// Null if there is none. One of the types is not plain.
raw_kernel extended_cast(data_type from, data_type to) {
  // The items of an empty ARRAY or MAP need no cast.
  const bool may_be_empty =
      is_nested(to) && family_of(from) == family_of(to) && family_of(to) != type_family::row;
  if (!may_be_empty && !converts(from, to)) return nullptr;
  const bool is_whole = from == data_type::bigint || from == data_type::boolean;
  if (is_decimal(from) ? is_decimal(to) || to <= data_type::real : is_whole && is_decimal(to)) {
    return cast_of_decimal(from, to);
  }
  if (from == number_type && to <= data_type::real) return cast_of_number(to);
  return [from, to](const raw_arguments& in, raw_result& out) {
    if (from == variant_type && to == number_type &&
        kind_of_variant(in[0]) == variant_kind::number) {
      return out.set(in[0].substr(1, dynamic_number::bytes));
    }
    if (from != data_type::varchar) {
      out.fault = convert_raw(out.bytes, from, to, in[0]);
    } else if (plain_type(to) == data_type::varchar && in[0] == "null") {
      out.is_null = true;
    } else {
      out.fault = read_raw(out.bytes, to, in[0]);
    }
  };
}

}  // namespace

std::shared_ptr<const scalar_function> cast_function(data_type from, data_type to) {
  if (from == data_type::real && is_decimal(to))
    return std::make_shared<const scalar_function>(real_to_decimal(to));
  if (!is_plain(from) || !is_plain(to)) {
    raw_kernel cast = extended_cast(from, to);
    if (!cast) return nullptr;
    return std::make_shared<const scalar_function>(
        make_raw_function({{from}}, to, std::move(cast)));
  }
  static const auto casts = std::make_shared<const std::vector<scalar_function>>(all_casts());
  for (const scalar_function& cast : *casts) {
    if (cast.parameters[0].type == from && cast.result == to) return {casts, &cast};
  }
  return nullptr;
}

}  // namespace cep
