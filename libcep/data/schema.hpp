// The names and types of a stream's columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/time.hpp"

namespace cep {

/// A map holds BIGINT keys and values, as a heat map's cells do.
enum class data_type : std::uint8_t { boolean, bigint, real, varchar, timestamp, interval, map };

/// The SQL name: "BIGINT", "DOUBLE".
std::string_view to_string(data_type type);

/// Reads a SQL type name in any letter case, the narrower ones (INT, FLOAT, TEXT) too.
std::optional<data_type> parse_data_type(std::string_view name);

/// Marks a column that can serve as time.
struct time_attribute {
  /// What the column's numbers count; ns for a TIMESTAMP.
  time_unit unit = time_unit::ns;
  /// The column's time is at most this far below the row's event time. Zero means that it is the
  /// event time, rounded down to nanoseconds.
  duration lag{0};

  friend bool operator==(const time_attribute&, const time_attribute&) = default;
};

struct field {
  std::string name;
  data_type type = data_type::bigint;
  std::optional<time_attribute> time;
  /// Its file has a header and no rows to infer a type from, so a query may use it as any type.
  bool untyped = false;

  friend bool operator==(const field&, const field&) = default;
};

using schema = std::vector<field>;

/// One flag for each column of a schema.
using column_mask = std::vector<bool>;

/// The column of exactly this name, or else the first whose name differs only in letter case.
std::optional<std::size_t> find_column(const schema& columns, std::string_view name);

std::vector<std::string> column_names(const schema& columns);

bool same_name(std::string_view left, std::string_view right);

}  // namespace cep
