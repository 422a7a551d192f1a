// Finds the table in the first lines of a CSV file: its separator, its width, and its header below
// whatever titles and comments there are.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/text_layout.hpp"

namespace cep {

struct csv_table {
  /// Any field may span lines, as the types are not known yet.
  csv_dialect dialect;
  /// One for each field, perhaps empty; none if there is no header.
  std::vector<std::string> header;
  /// Where the rows begin.
  std::size_t body_offset = 0;
};

/// The table has no fields if the text has only blank lines. Throws user_error if it has too many.
csv_table find_csv_table(std::string_view text, const read_options& options);

}  // namespace cep
