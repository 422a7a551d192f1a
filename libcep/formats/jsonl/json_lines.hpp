// JSON Lines: one object on each line. Nested objects become columns named "a.b", and arrays stay
// JSON text.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

std::unique_ptr<chunk_parser> make_json_parser(const parse_request& request);

/// See format_reader::infer. Throws user_error if there are too many columns.
void infer_json(std::string_view text, std::size_t line, const read_options& options,
                inferred_schema& inferred);

}  // namespace cep
