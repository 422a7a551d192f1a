// How an input is to be read: what the user said, and what its first records showed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/data/parse_value.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/data/time_format.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/flow/engine_options.hpp"
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {

/// What the user said. Whatever is unset is found from the text.
struct read_options {
  /// The input's name in messages.
  std::string file;
  /// The name of one of `formats`, or empty.
  std::string format;
  text_encoding encoding = text_encoding::automatic;
  std::size_t skip_lines = 0;
  std::optional<char> decimal_mark;
  date_order dates = date_order::unknown;
  time_zone zone;
  std::optional<time_format> timestamp_format;

  /// Whether a time may be written as logs write it, and so lack its year.
  bool reads_log_times = false;
  std::optional<int> year;

  schema declared;
  /// Those of `columns` or `types` that are computed: each a name and SQL.
  std::vector<std::pair<std::string, std::string>> computed;
  /// Whether `declared` is the whole schema, rather than the types of some of its columns.
  bool declares_all = false;
  location declared_at;
  /// The column that is named as the time. It is never inferred to be text for a few bad values.
  std::string time_column;
  /// Set when it holds numbers.
  std::optional<time_unit> unit;

  engine_options limits;
  /// Whether a sample has only to show the layout, as the types are known from elsewhere.
  bool knows_types = false;
  /// Whether a column whose type is declared may be in other files only.
  bool may_lack_columns = false;
  format_list formats = builtin_formats();
  /// All the source's settings, among which a format finds its own.
  settings values = settings();
};

/// A decimal mark that stands for both the point and the comma.
inline constexpr char either_mark = 0;

/// Stands for a column that one of several files lacks.
inline constexpr std::uint32_t absent_field = UINT32_MAX;

struct column_layout {
  /// Which field of a record holds it, in a format whose fields have an order.
  std::uint32_t field = 0;
  char decimal_mark = '.';
  date_order dates = date_order::unknown;
  /// A type that was inferred is held to more strictly: 007 fits only a declared BIGINT.
  bool inferred = false;
  /// It is text only because the sample had no value for it.
  bool was_empty = false;
};

/// All that a parser needs to know of one input. It travels with each chunk, so that parsers keep
/// no state and a live input need not have begun when they are made.
struct text_layout {
  /// Empty while it is not known.
  std::string format;
  /// Whatever else the format found, in its own encoding.
  std::string details;
  /// Whether text that is not UTF-8 is Windows-1252, rather than a fault.
  bool repairs_text = true;
  /// One for each column of the schema.
  std::vector<column_layout> columns;
  /// Of the lines above the rows: how many are neither blank, nor the header, nor rows of another
  /// table; and from which byte to which those rows lie, which are rejected.
  std::uint64_t skipped_lines = 0;
  std::uint64_t strays_begin = 0;
  std::uint64_t strays_end = 0;
};

std::string encode_layout(const text_layout& layout);
/// Throws run_error if the bytes are damaged.
text_layout decode_layout(std::string_view bytes);

}  // namespace cep
