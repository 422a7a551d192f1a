#include "libcep/plan/bind/bind_unnest.hpp"

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// A MAP is an array of keys and values, and text is read as JSON.
expression as_array(expression items, const location& where) {
  const data_type type = items.type();
  if (items.is_null_literal() || type == data_type::varchar || type == variant_type) {
    return make_cast(std::move(items), array_type(variant_type), where);
  }
  if (type == data_type::map) {
    items = make_cast(make_cast(items, data_type::varchar),
                      map_type(data_type::bigint, data_type::bigint));
  }
  if (family_of(items.type()) == type_family::map) return make_call("map_entries", {items}, where);
  if (family_of(type) == type_family::array) return items;
  throw user_error(fmt::format("UNNEST takes an ARRAY, a MAP or a JSON array, but {} is {}",
                               printable(to_string(items), 80), with_article(type)),
                   where);
}

/// An item is one column, unless it is a ROW that is not given just one name, or a VARIANT that is
/// given several, which are then its keys.
std::vector<scope_column> columns_of_item(const expression& item, const sql::table& table,
                                          std::size_t names) {
  const auto field = [&](const std::string& name) {
    return scope_column{"", name, make_call(".", {item, make_constant(name)}, table.where)};
  };
  std::vector<scope_column> columns;
  if (family_of(item.type()) == type_family::row &&
      (names != 1 || members_of(item.type()).size() == 1)) {
    for (const type_member& each : members_of(item.type())) columns.push_back(field(each.name));
  }
  for (std::size_t i = 0; item.type() == variant_type && names > 1 && i < names; ++i) {
    columns.push_back(field(table.column_aliases[i].text));
  }
  if (columns.empty()) columns.push_back({"", table.alias ? table.alias->text : "unnest", item});
  return columns;
}

}  // namespace

relation bind_unnest(const binder& script, relation rows, const sql::table& table,
                     const sql::join_table* join) {
  const auto& written = std::get<sql::unnest_table>(table.form);
  const sql::join_kind kind = join != nullptr ? join->kind : sql::join_kind::cross;
  const bool keeps_empty = kind == sql::join_kind::left;
  if ((kind != sql::join_kind::cross && kind != sql::join_kind::inner && !keeps_empty) ||
      (join != nullptr && join->asof)) {
    throw user_error("UNNEST takes CROSS JOIN, JOIN or LEFT JOIN", table.where);
  }
  const expression items =
      as_array(script.expressions(rows.names, "UNNEST").bind(written.items), written.items.where);
  const auto [input, indexes] = append(rows.node, {items}, table.where);
  rows.node = make_node(unnest_spec{indexes[0], keeps_empty}, {input}, time_use::as_its_reader,
                        input->facts);

  const schema& columns = rows.node->columns;
  const std::size_t aliases = table.column_aliases.size();
  const std::size_t item_names = aliases - (written.with_ordinality && aliases > 1 ? 1 : 0);
  const std::string item_name = item_names == 1 ? table.column_aliases[0].text
                                : table.alias   ? table.alias->text
                                                : "unnest";
  scope added{
      columns_of_item(make_column(columns.size() - 2, columns[columns.size() - 2].type, item_name),
                      table, item_names)};
  if (written.with_ordinality)
    added.columns.push_back({"", "ordinality", make_column(columns, columns.size() - 1)});
  apply_alias(added, table);
  rows.names.columns.insert(rows.names.columns.end(), added.columns.begin(), added.columns.end());

  if (join == nullptr || !join->on) return rows;
  const expression condition = script.expressions(rows.names, "ON").bind_condition(*join->on);
  if (keeps_empty && !conjuncts(condition).empty()) {
    throw user_error("LEFT JOIN UNNEST takes only ON TRUE", join->on->where,
                     "filter the items with WHERE");
  }
  rows.node = make_filter(rows.node, condition, join->on->where);
  return rows;
}

}  // namespace cep
