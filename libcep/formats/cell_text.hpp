// What a cell's text means. Inference and parsing both go by these rules, so that every value of
// the sample fits the type that was inferred from it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "libcep/formats/text_layout.hpp"

namespace cep {

constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

/// The text up to and including its first line end, or all of it.
inline std::string_view first_line(std::string_view text) {
  const std::size_t end = text.find('\n');
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const std::string_view line = first_line(text);
    text.remove_prefix(line.size());
    visit(line);
  }
}

/// The text up to and including its last line end.
std::string_view whole_lines(std::string_view text);

std::size_t count_line_ends(std::string_view text);

/// Whether the line begins with #, // or a Markdown fence. Only those above the rows are skipped.
bool is_comment(std::string_view line);

/// Without the NUL bytes that stand before a line where a file was truncated under its writer.
inline std::string_view without_leading_nuls(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of('\0'), line.size()));
}

/// How many of its lines are not blank.
std::size_t count_filled_lines(std::string_view text);

/// Whether it is a count of days that a spreadsheet shows as a date of recent decades.
bool is_date_serial(std::string_view text);
std::string date_serial_advice(std::string_view column_name);

/// Whether this is NULL in a column that is not text: nothing, NA, N/A, NULL or \N.
bool means_null(std::string_view text);

/// Whether it begins as 007 does, and so is a code rather than a number.
bool has_leading_zero(std::string_view text);

inline char decimal_mark_in(std::string_view text, const column_layout& rules) {
  if (rules.decimal_mark != either_mark) return rules.decimal_mark;
  return text.find(',') == std::string_view::npos ? '.' : ',';
}

/// Each reads trimmed text that does not mean NULL, and gives nothing if it would have to alter the
/// value. A BIGINT may be written as 12.0 or 1e3.
std::optional<std::int64_t> read_bigint(std::string_view text, const column_layout& rules);
std::optional<double> read_double(std::string_view text, const column_layout& rules);
std::optional<bool> read_boolean(std::string_view text, const column_layout& rules);
/// Also takes the options' pattern, and English month names: 1 May 2024, May 1, 2024. A time with
/// no year is in unknown_year.
std::optional<timestamp> read_timestamp(std::string_view text, date_order dates,
                                        const read_options& options);

}  // namespace cep
