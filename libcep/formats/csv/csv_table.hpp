// Finds the table in the first lines of a CSV file: its separator, its width, and its header below
// whatever titles and comments there are.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// What the source's settings say. Whatever is unset is found from the text.
struct csv_settings {
  std::optional<bool> header;
  std::optional<char> separator;
  std::optional<char> quote;
  std::optional<char> escape;
};

/// Throws user_error for a character that cannot serve.
csv_settings csv_settings_of(const settings& values);

struct csv_table {
  /// Any field may span lines, as the types are not known yet.
  csv_dialect dialect;
  /// One for each field, perhaps empty; none if there is no header.
  std::vector<std::string> header;
  /// Where the rows begin.
  std::size_t body_offset = 0;
  /// Where the header begins; where the rows do if there is none.
  std::size_t header_offset = 0;
  /// What looks like rows, above the header.
  std::string_view strays;
  /// Whether nothing shows that the header is not a row.
  bool has_doubtful_header = false;
};

/// The table has no fields if the text has only blank lines. Throws user_error if it has too many.
csv_table find_csv_table(std::string_view text, const read_options& options);

/// See format_reader::infer.
void infer_csv(std::string_view text, std::size_t line, const read_options& options,
               inferred_schema& inferred);

}  // namespace cep
