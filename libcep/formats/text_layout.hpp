// How an input's text is to be read: what the user said, and what its first lines showed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/parse_value.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/data/time_format.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/flow/engine_options.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {

enum class text_format : std::uint8_t { csv, json_lines };

/// What the user said. Whatever is unset is found from the text.
struct read_options {
  /// The input's name in messages.
  std::string file;
  std::optional<text_format> format;
  text_encoding encoding = text_encoding::automatic;
  std::size_t skip_lines = 0;
  std::optional<bool> header;
  std::optional<char> separator;
  std::optional<char> decimal_mark;
  date_order dates = date_order::unknown;
  time_zone zone;
  std::optional<time_format> timestamp_format;

  schema declared;
  /// Whether `declared` is the whole schema, rather than the types of some of its columns.
  bool declares_all = false;
  location declared_at;
  /// The column that is named as the time. It is never inferred to be text for a few bad values.
  std::string time_column;
  /// Set when it holds numbers.
  std::optional<time_unit> unit;

  engine_options limits;
};

/// A decimal mark that stands for both the point and the comma.
inline constexpr char either_mark = 0;

struct column_layout {
  /// Which field of a CSV record holds it.
  std::uint32_t field = 0;
  char decimal_mark = '.';
  date_order dates = date_order::unknown;
  /// A type that was inferred is held to more strictly: 007 fits only a declared BIGINT.
  bool inferred = false;
};

struct csv_dialect {
  char separator = ',';
  /// The fields in a record; 0 while that is not known.
  std::uint32_t fields = 0;
  /// How many of the last fields are mere trailing separators: empty, or not there.
  std::uint32_t spare_fields = 0;
  /// For each field, whether it may hold line breaks. Only text may, so that a stray quote among
  /// numbers spoils its own line and no more. Fields beyond the list may.
  std::vector<std::uint8_t> spans_lines;
};

/// All that a parser needs to know of one input. It travels with each chunk, so that parsers keep
/// no state and a live input need not have begun when they are made.
struct text_layout {
  text_format format = text_format::csv;
  csv_dialect dialect;
  /// Whether text that is not UTF-8 is Windows-1252, rather than a fault.
  bool repairs_text = true;
  /// One for each column of the schema.
  std::vector<column_layout> columns;
};

std::string encode_layout(const text_layout& layout);
/// Throws run_error if the bytes are damaged.
text_layout decode_layout(std::string_view bytes);

}  // namespace cep
