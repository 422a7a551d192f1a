#include "apps/soccer/tracking/table_cells.hpp"

#include <cep/format.hpp>
#include <fmt/core.h>

#include "apps/soccer/tracking/frame_reader.hpp"

namespace cep::soccer {
namespace {

/// Providers write a time as seconds, or as Python does: "0 days 00:01:02.04", "0:01:02.04".
std::optional<double> parse_clock(std::string_view text) {
  constexpr std::string_view no_days = "0 days ";
  if (text.starts_with(no_days)) text.remove_prefix(no_days.size());
  double seconds = 0;
  while (!text.empty()) {
    const auto number = parse_double(next_part(text, ':'));
    if (!number) return std::nullopt;
    seconds = seconds * 60 + *number;
  }
  return seconds;
}

}  // namespace

cells::cells(const schema& columns, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (!index_) index_ = find_column(columns, name);
  }
  if (index_) name_ = columns[*index_].name;
}

double cells::number(const batch& rows, row_index row) const {
  if (!index_) return unmeasured;
  const column& values = rows.column_at(*index_);
  if (values.is_null(row)) return unmeasured;
  switch (values.type()) {
    case data_type::real: return values.reals()[row];
    case data_type::bigint: return static_cast<double>(values.integers()[row]);
    case data_type::timestamp:
    case data_type::interval: return in_seconds(duration(values.integers()[row]));
    case data_type::varchar: return number_in(values.text(row));
    case data_type::boolean:
    case data_type::map: throw bad_row(in_quotes(name_) + " is not a number");
  }
  return number_in(std::get<std::string>(value_at(values, row)));
}

std::string_view cells::text(const batch& rows, row_index row) {
  if (!index_ || rows.column_at(*index_).is_null(row)) return {};
  const column& values = rows.column_at(*index_);
  if (values.type() == data_type::varchar) return values.text(row);
  if (values.type() == data_type::boolean) return values.booleans()[row] != 0 ? "true" : "false";
  return spelled_ = fmt::format("{}", number(rows, row));
}

double cells::number_in(std::string_view text) const {
  if (text.empty() || text == "NA" || text == "None" || text == "null") return unmeasured;
  if (const auto number = parse_clock(text)) return *number;
  if (const auto number = parse_double(text, ',')) return *number;
  throw bad_row(in_quotes(name_) + " is not a number: " + in_quotes(text));
}

}  // namespace cep::soccer
