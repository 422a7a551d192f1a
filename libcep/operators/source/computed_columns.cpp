#include "libcep/operators/source/computed_columns.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

/// Otherwise it is taken for a misspelt name.
bool may_be_expression(std::string_view text) {
  return text.find_first_of("(|+*/[>") != std::string_view::npos ||
         text.find("::") != std::string_view::npos || text.find(" - ") != std::string_view::npos ||
         same_name(text.substr(0, 5), "case ");
}

/// A column of dates has been read as midnights, and is joined to a time of day as the date alone.
expression with_dates_as_written(const expression& formula, const read_options& options,
                                 std::size_t from_records) {
  return substitute(formula, [&](const expression& part) -> std::optional<expression> {
    if (!part.is_call("||") && !part.is_call("concat") && !part.is_call("concat_ws"))
      return std::nullopt;
    std::vector<expression> pieces;
    for (const expression& each : part.arguments()) {
      const expression& inner = each.kind() == expression_kind::cast ? each.arguments()[0] : each;
      if (inner.type() != data_type::timestamp ||
          inner.as_column().value_or(from_records) >= from_records) {
        pieces.push_back(with_dates_as_written(each, options, from_records));
        continue;
      }
      const std::string zone =
          options.values.has("time_zone") ? options.values.get<std::string>("time_zone") : "UTC";
      const expression local =
          make_call("strftime",
                    {inner, make_constant(std::string("%Y-%m-%d %H:%M:%S")), make_constant(zone)});
      pieces.push_back(make_call("replace", {local, make_constant(std::string(" 00:00:00")),
                                             make_constant(std::string())}));
    }
    return make_call(part.name(), std::move(pieces));
  });
}

/// The source reads a time in text as it would a cell, by its own zone, notation and year.
added_column as_time(added_column added, const read_options& options, std::size_t from_records) {
  expression formula = with_dates_as_written(added.formula, options, from_records);
  if (formula.kind() == expression_kind::cast && formula.type() == data_type::timestamp &&
      formula.arguments()[0].type() == data_type::varchar) {
    formula = expression(formula.arguments()[0]);
  }
  if (formula.type() == data_type::varchar && !options.unit) {
    return {
        {added.described.name, data_type::timestamp}, added_column::origin::time_in_text, formula};
  }
  if (formula.type() == data_type::varchar || is_decimal(formula.type()) ||
      formula.type() == number_type) {
    formula =
        make_cast(formula, options.unit == time_unit::s ? data_type::real : data_type::bigint);
  }
  return {{added.described.name, formula.type()}, added_column::origin::computed, formula};
}

}  // namespace

std::vector<added_column> bind_added_columns(const stage_setup& setup, read_options& options,
                                             schema& columns) {
  const std::size_t from_records = columns.size();
  std::vector<added_column> added;
  const auto add = [&](added_column next, const location& where) {
    if (std::ranges::count(columns, next.described.name, &field::name) > 0) {
      throw user_error("the rows already have a column " + in_quotes(next.described.name), where,
                       "give the new one another name, with AS");
    }
    columns.push_back(next.described);
    added.push_back(std::move(next));
  };
  const auto compute = [&](const std::string& name, const std::string& text,
                           const location& where) {
    if (!setup.bind_expression)
      throw user_error("this source cannot compute " + in_quotes(text), where);
    const expression formula = setup.bind_expression(text, columns, where);
    const added_column next{{name, formula.type()}, added_column::origin::computed, formula};
    add(same_name(name, options.time_column) ? as_time(next, options, from_records) : next, where);
  };
  for (const metadata_request& each : metadata_requests(setup.values)) {
    if (!each.is_place()) continue;
    const bool is_line = each.key == "line";
    const bool is_taken = is_line && each.name.empty() && find_column(columns, each.key);
    add({{is_taken ? "line_number" : each.shown(), metadata_type(each.key)},
         is_line ? added_column::origin::line : added_column::origin::file},
        setup.values.where("metadata"));
  }
  for (const auto& [name, text] : options.computed) compute(name, text, options.declared_at);
  if (!find_column(columns, options.time_column) && may_be_expression(options.time_column)) {
    const std::string text = std::exchange(options.time_column, "event_time");
    compute(options.time_column, text, setup.values.where("time"));
  }
  return added;
}

}  // namespace cep
