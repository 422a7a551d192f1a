// The rules of CSV, one record at a time. The vector scan takes only rows on which it agrees with
// these, and leaves the rest to them.
//
// A record is one line, unless that line has an odd number of quotes and the lines from it on make
// a well-formed record with the right number of fields. So a stray quote spoils only its own line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/text_layout.hpp"

namespace cep {

/// In place of a quote or an escape character.
inline constexpr char no_mark = '\0';

struct csv_dialect {
  char separator = ',';
  /// The fields in a record; 0 while that is not known.
  std::uint32_t fields = 0;
  /// How many of the last fields are mere trailing separators: empty, or not there.
  std::uint32_t spare_fields = 0;
  /// For each field, whether it may hold line breaks. Only text may, so that a stray quote among
  /// numbers spoils its own line and no more. Fields beyond the list may.
  std::vector<std::uint8_t> spans_lines;
  char quote = '"';
  /// It makes a quote, a separator or itself plain text. Before anything else, it is text itself.
  char escape = no_mark;

  bool has_usual_quotes() const { return quote == '"' && escape == no_mark; }
  /// The same, for any number of fields.
  csv_dialect marks() const { return {.separator = separator, .quote = quote, .escape = escape}; }
};

/// A dialect is the text_layout::details of CSV.
std::string encode_dialect(const csv_dialect& dialect);
/// Throws run_error if the layout is damaged.
csv_dialect dialect_of(const text_layout& layout);

enum class csv_fault : std::uint8_t { none, open_quote, text_after_quote };

struct csv_record {
  /// With its line end.
  std::string_view text;
  /// As written: with their quotes and the spaces around them. At most max_columns + 1 are kept.
  std::vector<std::string_view> fields;
  std::size_t field_count = 0;
  csv_fault fault = csv_fault::none;
};

struct csv_cell {
  std::string_view text;
  bool quoted = false;
};

class csv_splitter {
 public:
  csv_splitter(csv_dialect dialect, const engine_options& limits);

  const csv_dialect& dialect() const { return dialect_; }

  /// The first record of text that nothing follows. It is valid until the next call.
  const csv_record& split(std::string_view text);

  /// How many bytes of these whole lines are sure to be whole records, whatever follows them.
  std::size_t whole_records(std::string_view lines);

  /// What a field of a well-formed record says. It is valid until the next call.
  csv_cell cell(std::string_view field);

  /// Whether it is well-formed, with no value in any field.
  bool is_blank(const csv_record& record);

  /// Why a record cannot be a row, if it cannot.
  std::optional<std::string> problem(const csv_record& record);

 private:
  enum class attempt : std::uint8_t { succeeded, failed, needs_more };

  bool has_odd_quotes(std::string_view line) const;
  bool is_escape(std::string_view text, std::size_t at) const;
  attempt split_across_lines(std::string_view text);
  void split_fields(std::string_view text, bool across_lines);
  std::size_t skip_quoted(std::string_view text, std::size_t opening, bool across_lines);
  std::size_t skip_spaces(std::string_view text, std::size_t at) const;
  bool has_right_field_count(const csv_record& record) const;

  csv_dialect dialect_;
  bool any_spans_lines_;
  std::size_t max_bytes_;
  std::size_t max_fields_;
  csv_record record_;
  /// Whether the last split ran out of text inside quotes that may hold a line break.
  bool ran_out_ = false;
  std::string unescaped_;
};

}  // namespace cep
