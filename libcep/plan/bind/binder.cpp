#include "libcep/plan/bind/binder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_join.hpp"
#include "libcep/plan/bind/bind_pattern.hpp"
#include "libcep/plan/bind/bind_select.hpp"
#include "libcep/plan/bind/bind_unnest.hpp"
#include "libcep/plan/bind/bind_window.hpp"
#include "libcep/plan/bind/create_table.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/bind/proctime.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/bind/sql_functions.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

node_ptr make_literal_rows(schema columns, std::vector<std::vector<value>> rows) {
  return make_node(
      {.op = values_op{std::move(rows)}, .facts = {.timed = false}, .columns = std::move(columns)});
}

node_ptr make_shared_view(const node_ptr& body, const std::string& name) {
  return make_node({view_op{name}, {body}, time_use::as_its_reader, body->facts, body->columns});
}

/// The names, with the first of them replaced by the aliases.
std::vector<std::string> renamed(std::vector<std::string> names,
                                 const std::vector<sql::identifier>& aliases) {
  if (aliases.size() > names.size()) {
    throw user_error(
        fmt::format("there are {} names here, for {} columns", aliases.size(), names.size()),
        aliases[names.size()].where);
  }
  for (std::size_t i = 0; i < aliases.size(); ++i) names[i] = aliases[i].text;
  return names;
}

/// Casts each column of the rows to the one type that all rows can give it.
void unify_columns(std::vector<std::vector<expression>>& rows, const std::vector<location>& places,
                   std::string_view what) {
  const std::size_t width = rows.front().size();
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (rows[row].size() == width) continue;
    throw user_error(
        fmt::format("{} has {} columns at first, but {} here", what, width, rows[row].size()),
        places[row]);
  }
  for (std::size_t i = 0; i < width; ++i) {
    std::vector<expression> alternatives;
    alternatives.reserve(rows.size());
    for (const auto& row : rows) alternatives.push_back(row[i]);
    unify(alternatives, fmt::format("column {} of {}", i + 1, what), places.back());
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row][i] = alternatives[row];
  }
}

}  // namespace

binder::binder(logical_plan& plan, const query_setup& setup, const sql::script& script)
    : plan_(plan),
      setup_(setup),
      script_(script),
      own_functions_(
          script.functions.empty()
              ? nullptr
              : with_sql_functions(or_built_in(setup.functions), script.functions, setup.options)),
      functions_(own_functions_ ? *own_functions_ : or_built_in(setup.functions)),
      reads_(script) {}

void binder::define(const sql::identifier& name, definition defined, std::size_t first_rival) {
  for (std::size_t i = first_rival; i < definitions_.size(); ++i) {
    if (same_name(definitions_[i].name, name.text)) {
      throw user_error(in_quotes(name.text) + " is defined twice", name.where);
    }
  }
  definitions_.push_back(std::move(defined));
}

void binder::define(const sql::view& view, std::size_t first_rival) {
  node_ptr body = bind_query(*view.body);
  if (!view.column_aliases.empty()) {
    const auto names = renamed(column_names(body->columns), view.column_aliases);
    body = make_projection({body, all_columns(*body)}, names, view.name.where);
  }
  if (reads_.of(view.name.text) > 1) body = make_shared_view(body, view.name.text);
  define(view.name, {view.name.text, body}, first_rival);
}

void binder::declare(const sql::view& view) { define(view, 0); }

void binder::declare(const sql::create_table& table) {
  define(table.name, {table.name.text, nullptr, &table}, 0);
}

node_ptr binder::declare_result(const sql::identifier& name, const node_ptr& result) {
  node_ptr shared = reads_.of(name.text) > 0 ? make_shared_view(result, name.text) : result;
  define(name, {name.text, shared}, 0);
  return shared;
}

node_ptr binder::find_stream(const sql::identifier& name) {
  for (std::size_t i = definitions_.size(); i-- > 0;) {
    definition& known = definitions_[i];
    const bool is_part = known.table != nullptr && same_name(known.name, owner_name(name.text));
    if (is_part && !known.node) {
      if (std::ranges::count(written_tables(script_), known.table) > 0) {
        throw user_error(in_quotes(known.name) + " is written by this script, so it cannot be read",
                         name.where, "read the query that fills it, or declare a second table");
      }
      known.node = add_table(plan_, *known.table, setup_, functions_, proctime_use_in(script_));
      if (reads_.of(known.name) > 1 && !known.node->inputs.empty()) {
        known.node = make_shared_view(known.node, known.name);
      }
    }
    if (same_name(known.name, name.text)) return known.node;
  }
  if (const plan_stream* stream = plan_.find_stream(name.text)) return read_stream(*stream, name);
  std::vector<std::string> names = plan_.stream_names();
  for (const definition& known : definitions_) names.push_back(known.name);
  throw user_error("unknown table " + in_quotes(name.text), name.where,
                   names.empty() ? "name a file with --from NAME=PATH, or with CREATE TABLE"
                                 : suggest(name.text, names));
}

/// A script that names `op` reads another query's changes as the rows that they are.
node_ptr binder::read_stream(const plan_stream& stream, const sql::identifier& name) const {
  const auto is_op = [](const sql::expression& part) {
    return part.kind == sql::expression_kind::name &&
           same_name(part.path.back().text, op_field().name);
  };
  const auto emits = [](const sql::statement& each) {
    const auto* query = std::get_if<sql::query_statement>(&each);
    return query != nullptr && query->emit;
  };
  const auto is_summary = [&](const sql::expression& part) {
    return functions_.is_aggregate(part.function);
  };
  if (stream.changed && !any_expression(script_, is_op)) {
    if (setup_.emits_changes || std::ranges::any_of(script_.statements, emits))
      return stream.changed;
    if (any_expression(script_, is_summary)) {
      warn({in_quotes(stream.name) +
                " is changes, so a row that it takes back counts here once more",
            name.where, "add EMIT CHANGES to follow its result, or tell its rows apart by 'op'"});
    }
  }
  return without_proctime(make_scan(stream, name.text), name.where);
}

expression binder::add_proctime(relation& rows, const location& where) const {
  const auto [node, indexes] = with_proctime(plan_, rows.node, setup_.warn, where);
  rows.node = node;
  return indexes.empty() ? make_null(data_type::timestamp) : make_column(node->columns, indexes[0]);
}

node_ptr binder::bind_rows(const sql::literal_rows& written, const location& where) const {
  const scope no_names;
  std::vector<std::vector<expression>> rows;
  std::vector<location> places;
  for (const auto& row : written.rows) {
    places.push_back(row.empty() ? where : row.front().where);
    rows.emplace_back();
    for (const sql::expression& cell : row) {
      const expression& bound =
          rows.back().emplace_back(expressions(no_names, "VALUES").bind(cell));
      if (bound.as_constant() != nullptr) continue;
      throw user_error(in_quotes(to_string(bound)) + " has no value", cell.where);
    }
  }
  unify_columns(rows, places, "VALUES");
  schema columns;
  for (const expression& cell : rows.front()) {
    columns.push_back({"column" + std::to_string(columns.size() + 1), cell.type()});
  }
  std::vector<std::vector<value>> values(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const expression& cell : rows[i]) values[i].push_back(*cell.as_constant());
  }
  return make_literal_rows(std::move(columns), std::move(values));
}

relation binder::bind_form(const sql::table& table, const from_context& context) {
  if (const auto* join = std::get_if<sql::join_table>(&table.form)) {
    if (std::holds_alternative<sql::unnest_table>(join->right->form)) {
      return bind_unnest(*this, bind_table(*join->left, context), *join->right, join);
    }
    return bind_join(*this, *join, table.where, context);
  }
  if (std::holds_alternative<sql::unnest_table>(table.form)) {
    return bind_unnest(*this, {make_literal_rows({}, {{}})}, table, nullptr);
  }
  if (const auto* match = std::get_if<sql::match_table>(&table.form)) {
    return bind_pattern(*this, *match, table.where, context);
  }
  if (const auto* window = std::get_if<sql::window_table>(&table.form)) {
    return bind_window(*this, bind_table(*window->input, {context.select}), *window, table.where);
  }
  if (const auto* stream = std::get_if<sql::stream_name>(&table.form)) {
    const node_ptr node = find_stream(stream->name);
    return {node, scope_of(node->columns, stream->name.text)};
  }
  const auto* inner = std::get_if<sql::subquery>(&table.form);
  const node_ptr node = inner != nullptr
                            ? bind_query(*inner->body)
                            : bind_rows(std::get<sql::literal_rows>(table.form), table.where);
  return {node, scope_of(node->columns)};
}

relation binder::bind_table(const sql::table& table, const from_context& context) {
  relation rows = bind_form(table, context);
  if (context.uses_rowtime) {
    const bool one_table = !std::holds_alternative<sql::join_table>(table.form);
    add_rowtime(rows,
                one_table && !rows.names.columns.empty() ? rows.names.columns[0].qualifier : "");
  }
  apply_alias(rows.names, table);
  check_size(*rows.node, table.where);
  return rows;
}

relation binder::bind_from(const sql::select& select, const sql::query* ordering) {
  if (!select.hints.empty() && !has_join(select.from.get())) {
    throw user_error("hints are for joins, and this SELECT has none", select.hints[0].name.where);
  }
  if (!select.from) return {make_literal_rows({}, {{}})};
  if (select.from->as_of) refuse_lone_as_of(*select.from);
  if (select.from->wait) {
    throw user_error("this WINDOW is for one side of a JOIN", select.from->where,
                     "to group rows by time, use FROM TUMBLE(table, time, size)");
  }
  return bind_table(*select.from, {select, uses_rowtime(select, ordering)});
}

node_ptr binder::bind_union(const sql::query& query) {
  std::vector<node_ptr> branches;
  std::vector<std::vector<expression>> columns;
  std::vector<location> places;
  for (const sql::select& each : query.branches) {
    const plan_node& branch =
        *branches.emplace_back(bind_select(*this, each, bind_from(each, nullptr), nullptr));
    places.push_back(each.where);
    columns.emplace_back();
    for (std::size_t i = 0; i < branch.columns.size(); ++i) {
      columns.back().push_back(column_or_constant(branch, i));
    }
  }
  unify_columns(columns, places, "UNION ALL");
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const std::vector<std::string> names = column_names(branches[i]->columns);
    branches[i] = make_projection({branches[i], columns[i]}, names, places[i]);
  }
  const node_ptr merged = make_union(branches);
  relation rows{merged, scope_of(merged->columns)};
  const sql::select all{.where = places.front(), .items = {{{.kind = sql::expression_kind::star}}}};
  if (uses_rowtime(all, &query)) add_rowtime(rows, "");
  return bind_select(*this, all, std::move(rows), &query);
}

node_ptr binder::bind_query(const sql::query& query) {
  const std::size_t outer = definitions_.size();
  for (const sql::view& each : query.with) define(each, outer);
  const sql::select& first = query.branches.front();
  node_ptr result = query.branches.size() > 1
                        ? bind_union(query)
                        : bind_select(*this, first, bind_from(first, &query), &query);
  definitions_.resize(outer);
  check_size(*result, first.where);
  return result;
}

void binder::check_size(const plan_node& node, const location& where) const {
  sql::check_nesting(node.depth, options().max_nesting, where);
  // A window's bounds and rowtime must fit beside the columns of the widest source.
  const std::size_t width = node.columns.size();
  check_width(width - std::min(width, window_bound_count + 1), where);
}

void binder::check_width(std::size_t columns, const location& where) const {
  if (columns <= options().max_columns) return;
  throw user_error(fmt::format("there are more than {} columns here", options().max_columns), where,
                   "the limit is engine.max_columns");
}

const catalog& or_built_in(const catalog* functions) {
  static const catalog built_in;
  return functions != nullptr ? *functions : built_in;
}

node_ptr describe_columns(const schema& columns) {
  std::vector<std::vector<value>> rows;
  for (const field& each : columns)
    rows.push_back({each.name, std::string(to_string(each.type)), each.time.has_value()});
  return make_literal_rows({{"column_name", data_type::varchar},
                            {"column_type", data_type::varchar},
                            {"is_time", data_type::boolean}},
                           std::move(rows));
}

void apply_alias(scope& names, const sql::table& table) {
  if (!table.alias) return;
  std::erase_if(names.columns, [](const scope_column& each) { return each.qualified_only; });
  std::vector<std::string> shown;
  for (const scope_column& each : names.columns) {
    if (!each.hidden) shown.push_back(each.name);
  }
  shown = renamed(std::move(shown), table.column_aliases);
  auto next = shown.begin();
  for (scope_column& each : names.columns) {
    each.qualifier = table.alias->text;
    if (!each.hidden) each.name = *next++;
  }
}

void add_rowtime(relation& rows, const std::string& qualifier) {
  auto& columns = rows.names.columns;
  const auto is_rowtime = [](const scope_column& each) { return same_name(each.name, "rowtime"); };
  const auto is_real = [&](const scope_column& each) { return is_rowtime(each) && !each.hidden; };
  if (!rows.node->facts.timed || std::ranges::any_of(columns, is_real)) return;
  // Those of a join's sides are still there as a.rowtime and b.rowtime.
  for (scope_column& each : columns) each.qualified_only = each.qualified_only || is_rowtime(each);
  rows.node = make_rowtime(rows.node);
  const schema& all = rows.node->columns;
  columns.push_back({qualifier, "rowtime", make_column(all, all.size() - 1), true});
}

}  // namespace cep
