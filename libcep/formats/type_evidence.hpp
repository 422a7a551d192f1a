// Settles a column's type, and how its numbers and dates are written, from a sample of its values.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/formats/text_layout.hpp"

namespace cep {

/// What the start of an input showed.
struct inferred_schema {
  schema columns;
  text_layout layout;
  /// The bytes before the first row: titles, comments, the header.
  std::size_t preamble_bytes = 0;
  /// The well-formed rows that it was inferred from.
  std::size_t rows = 0;
  std::vector<diagnostic> warnings;
  /// Columns that could be read in two ways, each with the error for a run that reads it.
  std::vector<std::pair<std::size_t, diagnostic>> ambiguities;
};

/// What the rest of the input says about one column's values.
struct column_context {
  /// Semicolons separate the fields, so a comma in a number is its decimal mark.
  bool favours_comma = false;
  /// Some column has decimal commas.
  bool has_decimal_commas = false;
  /// Every value was a JSON string, and so is no number or boolean.
  bool only_strings = false;
};

class type_evidence {
 public:
  /// The options outlive it.
  type_evidence(std::string name, const read_options& options);

  const std::string& name() const { return name_; }
  bool has_values() const { return values_ > 0; }
  bool has_decimal_commas() const { return has_decimal_commas_; }

  void add(std::string_view text, std::size_t line);
  /// For the last cell of an input with no final line end. It is left out if it looks like the
  /// start of a value of the type so far, so that a cut-off line does not turn a column into text.
  void add_unless_cut_off(std::string_view text, std::size_t line);

  /// Adds the column to the inferred schema.
  void conclude(std::uint32_t field, const column_context& context,
                inferred_schema& inferred) const;

 private:
  /// The ways to read a value, in the order of preference.
  enum reading : std::uint8_t {
    as_boolean,
    as_bigint,
    with_point,
    with_comma,
    as_plain_date,
    day_first,
    month_first,
    readings
  };

  struct example {
    std::size_t line = 0;
    std::string text;
  };

  static data_type type_of(reading way);
  std::array<bool, readings> fits(std::string_view text) const;
  reading best_of(reading first, reading last) const;
  bool all_fit(reading way) const { return fitting_[way] == values_; }
  std::optional<data_type> settled_type() const;
  data_type infer(const column_context& context, inferred_schema& inferred) const;
  char decimal_mark(const column_context& context, inferred_schema& inferred) const;
  date_order dates(inferred_schema& inferred) const;
  std::string describe(const example& shown) const;

  std::string name_;
  const read_options* options_;
  std::optional<data_type> declared_;
  bool is_time_;

  std::size_t values_ = 0;
  std::array<std::size_t, readings> fitting_{};
  std::array<example, readings> first_misfit_;
  std::string latest_;
  bool has_digits_ = false;
  /// Whether every value could as well be read with its year first: 17/06/09.
  bool may_begin_with_year_ = true;
  bool are_date_serials_ = true;
  /// Whether some number's mark cannot be a separator of thousands, as that of 1,234 can.
  bool has_sure_mark_ = false;
  bool has_decimal_commas_ = false;
  /// Whether more values would change nothing: it is surely text, or declared of a type that has
  /// one notation.
  bool is_settled_ = false;
};

/// Whether the text reads as a number, a time or a boolean, as a column's name would not.
bool looks_like_value(std::string_view text, const read_options& options);

}  // namespace cep
