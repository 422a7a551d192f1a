// Turns a file_frame into a source's columns.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "libcep/arrow/arrow_import.hpp"
#include "libcep/formats/chunk_parser.hpp"

namespace cep {

std::unique_ptr<chunk_parser> make_frame_parser(const parse_request& request);

/// For `count` rows that come from no text, the raw text and the control records of a parse stage.
parsed_chunk textless_rows(std::size_t count, const std::vector<arrow_misfit>& misfits);

}  // namespace cep
