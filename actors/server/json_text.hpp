// Writes every JSON document that is not a row. A file that builds one includes Boost.JSON itself,
// which is slow to compile.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace boost::json {
class value;
}  // namespace boost::json

namespace cep {

/// One line of valid JSON, whatever the document holds: bytes that are not UTF-8 become U+FFFD, and
/// a double that is not finite becomes null. Other doubles are written as in rows: 1.5, 6.0.
std::string json_text(const boost::json::value& document);

/// The same for an object whose members are all text.
std::string json_text_of_strings(
    std::initializer_list<std::pair<std::string_view, std::string_view>> members);

/// For a measured figure, whose further digits are noise.
double rounded(double number, int decimals);

/// A whole number as an integer, which is written without a point.
boost::json::value integer_if_whole(double number);

}  // namespace cep
