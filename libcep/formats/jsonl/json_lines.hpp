// JSON Lines: one object on each line, with perhaps the brackets and commas of an array around it.
// Nested objects become columns named "a.b", and arrays stay JSON text.
#pragma once

#include <memory>
#include <string_view>

#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/formats/instruction_set.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// What may stand before a line's object, and after it.
constexpr bool leads_json_record(char each) {
  return each == ' ' || each == '\t' || each == '\r' || each == '[' || each == ',' || each == '\0';
}
constexpr bool trails_json_record(char each) {
  return each == ' ' || each == '\t' || each == '\r' || each == ']' || each == ',';
}

/// The result is the same for every instruction set.
std::unique_ptr<chunk_parser> make_json_parser(const parse_request& request,
                                               instruction_set instructions);

/// See format_reader::infer. Throws user_error if there are too many columns.
void infer_json(std::string_view text, std::size_t line, const read_options& options,
                inferred_schema& inferred);

/// For arrays of objects, and objects on many lines. Text that has one on each line stays as it is.
extern const unfolding json_unfolding;

}  // namespace cep
