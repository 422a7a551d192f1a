#include "actors/server/json_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// Boost.JSON 1.81 would write 1.5 as 1.5E0, and NaN as a word that is not JSON. It has no hook for
/// that, so we walk down to the doubles and leave the other values to it.
void append_json(std::string& text, const boost::json::value& item) {
  const char* separator = "";
  if (const boost::json::object* members = item.if_object()) {
    text += '{';
    for (const boost::json::key_value_pair& member : *members) {
      text.append(std::exchange(separator, ",")).append(boost::json::serialize(member.key()));
      append_json(text += ':', member.value());
    }
    text += '}';
  } else if (const boost::json::array* elements = item.if_array()) {
    text += '[';
    for (const boost::json::value& element : *elements) {
      append_json(text += std::exchange(separator, ","), element);
    }
    text += ']';
  } else if (const double* number = item.if_double()) {
    text += std::isfinite(*number) ? format_value(value(*number)) : "null";
  } else {
    text += boost::json::serialize(item);
  }
}

/// Boost.JSON passes broken UTF-8 through, and names and messages may hold any bytes.
std::string with_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length > 0 ? text.substr(0, length) : "\xEF\xBF\xBD";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

}  // namespace

std::string json_text(const boost::json::value& document) {
  std::string text;
  append_json(text, document);
  return with_valid_utf8(text);
}

std::string json_text_of_strings(
    std::initializer_list<std::pair<std::string_view, std::string_view>> members) {
  boost::json::object document;
  for (const auto& [key, text] : members) document[key] = text;
  return json_text(std::move(document));
}

double rounded(double number, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(number * scale) / scale;
}

boost::json::value integer_if_whole(double number) {
  constexpr double largest_exact = 0x1p53;
  if (std::trunc(number) != number || std::abs(number) > largest_exact) return number;
  return static_cast<std::int64_t>(number);
}

}  // namespace cep
