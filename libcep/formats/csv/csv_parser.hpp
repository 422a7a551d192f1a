// The CSV parser. It takes a chunk in tiles that fit the first-level cache: it scans a tile for its
// fields, checks the shape of its rows, and converts the wanted columns one after another. A row or
// a cell that is out of the ordinary goes through the general rules instead.
#pragma once

#include <memory>

#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/instruction_set.hpp"

namespace cep {

/// The result is the same for every instruction set.
std::unique_ptr<chunk_parser> make_csv_parser(
    const parse_request& request, instruction_set instructions = best_instruction_set());

}  // namespace cep
