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

/// Adds to the form the columns of text that begins at this line, and has buffer_padding bytes
/// after it. Throws user_error if there are too many.
void infer_json(std::string_view text, std::size_t line, const read_options& options,
                inferred_schema& form);

}  // namespace cep
