#include "libcep/plan/bind/bind_insert.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// The parser gives the fields of a ROW as columns with dotted names. This puts them together
/// again.
std::vector<type_member> with_rows(const std::vector<type_member>& columns) {
  std::vector<type_member> whole;
  for (auto next = columns.begin(); next != columns.end();) {
    const std::string start = next->name.substr(0, next->name.find('.') + 1);
    if (start.empty()) {
      whole.push_back(*next++);
      continue;
    }
    std::vector<type_member> fields;
    for (; next != columns.end() && next->name.starts_with(start); ++next)
      fields.push_back({next->name.substr(start.size()), next->type});
    whole.push_back({start.substr(0, start.size() - 1), row_type(with_rows(fields))});
  }
  return whole;
}

std::vector<type_member> written_columns(const sql::create_table& table) {
  std::vector<type_member> columns;
  for (const sql::column_definition& each : table.columns) {
    if (each.metadata) throw user_error("a METADATA column cannot be written", each.name.where);
    if (!each.computed) columns.push_back({each.name.text, each.type});
  }
  return at_place(table.name.where, [&] { return with_rows(columns); });
}

}  // namespace

node_ptr bind_insert(const node_ptr& rows, const sql::create_table& table,
                     const sql::query_statement& statement) {
  const std::vector<type_member> columns = written_columns(table);
  if (columns.empty() && statement.into_columns.empty()) return rows;
  std::vector<std::string> names;
  std::vector<expression> values;
  for (const type_member& each : columns) {
    names.push_back(each.name);
    values.push_back(make_null(each.type));
  }
  const std::vector<sql::identifier>& listed = statement.into_columns;
  const std::size_t count = listed.empty() ? columns.size() : listed.size();
  const location& where = statement.into.value().where;
  if (count != rows->columns.size()) {
    throw user_error(
        fmt::format("{} takes {} here, and the query has {}", in_quotes(table.name.text),
                    counted(count, "column"), rows->columns.size()),
        where);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto is_listed = [&](const std::string& name) { return same_name(name, listed[i].text); };
    const auto place =
        listed.empty()
            ? i
            : static_cast<std::size_t>(std::ranges::find_if(names, is_listed) - names.begin());
    if (place == names.size()) {
      throw user_error("unknown column " + in_quotes(listed[i].text), listed[i].where,
                       suggest(listed[i].text, names));
    }
    values[place] = make_cast(column_or_constant(*rows, i), columns[place].type, where);
  }
  return make_projection({rows, std::move(values)}, names, where);
}

}  // namespace cep
