#include "libcep/plan/bind/bind_join.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/join_planner.hpp"
#include "libcep/plan/bind/proctime.hpp"

namespace cep {
namespace {

join_kind kind_of(sql::join_kind written) {
  switch (written) {
    case sql::join_kind::inner:
    case sql::join_kind::cross: return join_kind::inner;
    case sql::join_kind::left: return join_kind::left;
    case sql::join_kind::right: return join_kind::right;
    case sql::join_kind::full: return join_kind::full;
    case sql::join_kind::semi: return join_kind::semi;
    case sql::join_kind::anti: return join_kind::anti;
  }
  CEP_UNREACHABLE();
}

std::optional<join_index> hinted_index(const std::vector<sql::hint>& hints) {
  std::optional<join_index> index;
  for (const sql::hint& each : hints) {
    if (!same_name(each.name.text, "JOIN_INDEX")) {
      throw user_error("unknown hint " + in_quotes(each.name.text), each.name.where,
                       "the hints are JOIN_INDEX(combined) and JOIN_INDEX(per_column)");
    }
    const std::string choice = each.arguments.size() == 1 ? each.arguments[0].text : "";
    if (!same_name(choice, "combined") && !same_name(choice, "per_column")) {
      throw user_error("JOIN_INDEX takes combined or per_column", each.name.where);
    }
    index = same_name(choice, "combined") ? join_index::combined : join_index::per_column;
  }
  return index;
}

/// The left side's names, then the right side's with its columns starting at `right_offset`.
scope both_scopes(const per_side<relation>& sides, std::size_t right_offset) {
  scope names = sides[left_side].names;
  for (scope_column each : sides[right_side].names.columns) {
    each.value = remap_columns(each.value, [&](std::size_t index) { return index + right_offset; });
    names.columns.push_back(std::move(each));
  }
  return names;
}

/// Where in both_scopes each side's column of that name is.
per_side<std::size_t> find_in_both(const per_side<relation>& sides, const sql::identifier& name) {
  const auto place = [&](join_side side) {
    const scope& names = sides[side].names;
    return static_cast<std::size_t>(&names.require({name}) - names.columns.data());
  };
  return {place(left_side), sides[left_side].names.columns.size() + place(right_side)};
}

/// Each column of USING appears once, first.
void merge_using_columns(scope& names, const per_side<relation>& sides,
                         const sql::join_table& join) {
  std::vector<scope_column> merged;
  for (const sql::identifier& name : join.using_columns) {
    const auto [left, right] = find_in_both(sides, name);
    expression shown = names.columns[join.kind == sql::join_kind::right ? right : left].value;
    if (join.kind == sql::join_kind::full) {
      shown = make_coalesce({shown, names.columns[right].value}, name.where);
    }
    merged.push_back({"", names.columns[left].name, shown});
    names.columns[left].qualified_only = names.columns[right].qualified_only = true;
  }
  names.columns.insert(names.columns.begin(), merged.begin(), merged.end());
}

/// Lets `a.t + INTERVAL '5' SECOND` bound a join although t is a number.
std::optional<expression> add_interval_to_number(const sql::expression& written,
                                                 const expression_binder& plain,
                                                 const schema& columns) {
  const bool is_sum = written.kind == sql::expression_kind::call && written.arguments.size() == 2 &&
                      (written.function == "+" || written.function == "-");
  if (!is_sum || written.arguments[0].kind != sql::expression_kind::name) return std::nullopt;
  const auto* interval = std::get_if<duration>(&written.arguments[1].constant);
  const expression time = plain.bind(written.arguments[0]);
  const field* source = time.as_column() ? &columns[*time.as_column()] : nullptr;
  if (interval == nullptr || source == nullptr || !source->time ||
      source->type == data_type::timestamp) {
    return std::nullopt;
  }
  const std::int64_t step = nanos_per(source->time->unit);
  const std::int64_t nanos = interval->count();
  const expression count =
      step == 0
          ? make_call("*", {make_constant(nanos), make_constant(std::int64_t{1000})}, written.where)
      : nanos % step == 0 ? make_constant(nanos / step)
                          : make_constant(static_cast<double>(nanos) / static_cast<double>(step));
  return make_call(written.function, {time, count}, written.where);
}

/// Whether every row that comes of this join reaches WHERE with the values that it has now, so that
/// WHERE may as well be applied here.
bool feeds_where(const sql::table* table, const sql::join_table& join) {
  const auto* outer = table == nullptr ? nullptr : std::get_if<sql::join_table>(&table->form);
  if (outer == nullptr || table->alias) return false;
  const join_kind kind = kind_of(outer->kind);
  return outer == &join ||
         (!keeps_unmatched(kind, right_side) && feeds_where(outer->left.get(), join));
}

/// Adds those parts of WHERE that need only the names at hand.
void bind_where_parts(const sql::expression& written, const expression_binder& names,
                      std::vector<expression>& bound) {
  if (written.kind == sql::expression_kind::call && written.function == "and") {
    for (const sql::expression& part : written.arguments) bind_where_parts(part, names, bound);
    return;
  }
  try {
    for (expression& each : conjuncts(names.bind_condition(written)))
      bound.push_back(std::move(each));
  } catch (const user_error&) {
    // It needs a table that is joined later, or it is a mistake, which binding WHERE will report.
  }
}

void bind_conditions(const binder& script, const sql::join_table& join, const from_context& context,
                     const per_side<relation>& sides, join_request& request) {
  const joined_schema both = join_schemas(request.sides);
  const scope names = both_scopes(sides, both.left_width);
  const expression_binder plain = script.expressions(names, "ON");
  expression_binder with_intervals = plain;
  with_intervals.resolve = [&](const sql::expression& written) {
    return add_interval_to_number(written, plain, both.columns);
  };
  if (join.on) request.conditions = conjuncts(with_intervals.bind_condition(*join.on));
  for (const sql::identifier& name : join.using_columns) {
    const auto [left, right] = find_in_both(sides, name);
    request.conditions.push_back(
        make_call("=", {names.columns[left].value, names.columns[right].value}, name.where));
  }
  if (!context.select.condition || !feeds_where(context.select.from.get(), join)) return;
  scope visible = shows_right_side(request.kind) ? names : sides[left_side].names;
  // In WHERE, a bare rowtime is that of the whole FROM.
  for (scope_column& each : visible.columns)
    each.qualified_only = each.qualified_only || each.hidden;
  bind_where_parts(*context.select.condition,
                   {script.functions(), visible, "WHERE", with_intervals.resolve},
                   request.later_conditions);
}

/// The column that is the rows' event time, which is added if they have none.
std::size_t own_time_column(relation& rows) {
  const schema& columns = rows.node->columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].time && columns[i].time->lag == duration::zero()) return i;
  }
  rows.node = make_rowtime(rows.node);
  return rows.node->columns.size() - 1;
}

/// FOR SYSTEM_TIME AS OF. If the right side is versions in time, and no look-up table, this makes
/// it an ASOF join, and gives the column of each side that is to be compared.
std::optional<per_side<std::size_t>> bind_as_of(const binder& script,
                                                const sql::expression& written,
                                                per_side<relation>& sides, join_request& request) {
  if (request.asof || (request.kind != join_kind::inner && request.kind != join_kind::left))
    throw user_error("FOR SYSTEM_TIME AS OF goes with JOIN and LEFT JOIN", written.where);
  const bool is_now = stands_for_proctime(script.written(), written);
  const expression time = is_proctime(written)
                              ? expression()
                              : script.expressions(sides[left_side].names, "AS OF").bind(written);
  const row_facts& right = sides[right_side].node->facts;
  request.prefers_table = !right.timed || (is_now && right.finite);
  if (request.prefers_table) return std::nullopt;
  request.asof = true;
  if (is_now) require_event_time(*sides[left_side].node, "AS OF a live table", written.where);
  if (!is_now) order_by_time(sides[left_side].node, time, "AS OF", written.where);
  return per_side<std::size_t>{
      is_now ? own_time_column(sides[left_side]) : time.as_column().value(),
      own_time_column(sides[right_side])};
}

}  // namespace

void refuse_lone_as_of(const sql::table& table) {
  throw user_error("FOR SYSTEM_TIME AS OF is for the right side of a JOIN", table.as_of->where);
}

relation bind_join(binder& script, const sql::join_table& join, const location& where,
                   const from_context& context) {
  per_side<relation> sides = {script.bind_table(*join.left, context),
                              script.bind_table(*join.right, context)};
  join_request request{
      .kind = kind_of(join.kind),
      .asof = join.asof,
      .waits = {join.left->wait, join.right->wait},
      .index = hinted_index(join.hints.empty() ? context.select.hints : join.hints),
      .where = where,
      .state_ttl = script.state_ttl()};
  if (join.left->as_of) refuse_lone_as_of(*join.left);
  const std::optional<per_side<std::size_t>> version_times =
      join.right->as_of ? bind_as_of(script, *join.right->as_of, sides, request) : std::nullopt;
  // Lightning gives its results in the order of the first stream's time.
  std::optional<std::size_t> sorted_by;
  if (request.waits[left_side] || request.waits[right_side]) {
    if (join.asof) throw user_error("ASOF JOIN takes no WINDOW", where);
    require_event_time(*sides[left_side].node, "a join with a WINDOW", where);
    if (!keeps_unmatched(request.kind, right_side)) sorted_by = own_time_column(sides[left_side]);
  }
  for (const join_side side : both_sides) {
    request.sides[side] = sides[side].node;
    const auto& columns = sides[side].names.columns;
    request.names[side] = columns.empty() || columns[0].qualifier.empty()
                              ? (side == left_side ? "a" : "b")
                              : columns[0].qualifier;
  }
  bind_conditions(script, join, context, sides, request);

  if (version_times) {
    const joined_schema both = join_schemas(request.sides);
    request.conditions.push_back(
        make_call(">=",
                  {make_column(both.columns, (*version_times)[left_side]),
                   make_column(both.columns, both.left_width + (*version_times)[right_side])},
                  where));
  }
  request.warn = [&](const diagnostic& problem) { script.warn(problem); };
  const bool shows_right = shows_right_side(request.kind);
  auto [node, right_offset] = plan_join_steps(std::move(request));
  if (sorted_by) node = order_by_time(node, make_column(node->columns, *sorted_by), "JOIN", where);
  if (!shows_right) return {node, sides[left_side].names};
  scope names = both_scopes(sides, right_offset);
  merge_using_columns(names, sides, join);
  return {node, std::move(names)};
}

}  // namespace cep
