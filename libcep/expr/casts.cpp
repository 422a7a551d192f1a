// CAST between types. Text is read and written in the forms that sources and sinks use.
#include <absl/strings/ascii.h>

#include "libcep/data/format_value.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/checked_math.hpp"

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

}  // namespace

std::shared_ptr<const scalar_function> cast_function(data_type from, data_type to) {
  static const auto casts = std::make_shared<const std::vector<scalar_function>>(all_casts());
  for (const scalar_function& cast : *casts) {
    if (cast.parameters[0].type == from && cast.result == to) return {casts, &cast};
  }
  return nullptr;
}

}  // namespace cep
