// The names and types of a stream's columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/data_type.hpp"
#include "libcep/data/time.hpp"

namespace cep {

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

/// The same columns, each of its plain_type.
schema plain_schema(schema columns);

/// The name in double quotes, as SQL has it.
std::string quoted_name(std::string_view name);

bool same_name(std::string_view left, std::string_view right);

}  // namespace cep
