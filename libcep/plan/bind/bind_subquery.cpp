#include "libcep/plan/bind/bind_subquery.hpp"

#include <algorithm>
#include <utility>

#include "libcep/plan/bind/grouping.hpp"
#include "libcep/plan/bind/join_planner.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// A subquery's rows, and how they relate to those of the outer query.
struct subquery_rows {
  node_ptr node;
  /// These two are over the outer columns followed by the subquery's.
  std::vector<expression> conditions;
  std::vector<expression> items;
};

/// Whether its rows are those of its FROM that meet its WHERE, which may then use the outer names.
bool only_filters(const binder& script, const sql::query& query) {
  const sql::select& select = query.branches.front();
  const auto is_summary = [&](const sql::expression& part) {
    return part.over || (part.kind == sql::expression_kind::call &&
                         script.functions().is_aggregate(part.function));
  };
  const auto has_subquery = [](const sql::expression& part) { return part.subquery != nullptr; };
  return query.branches.size() == 1 && query.with.empty() && !query.limit && query.offset == 0 &&
         select.from && select.group_by.empty() && !select.group_by_all && !select.having &&
         !select.qualify && !(select.condition && sql::any_part(*select.condition, has_subquery)) &&
         std::ranges::none_of(select.items, [&](const sql::named_expression& item) {
           return sql::any_part(item.value, is_summary);
         });
}

bool is_true(const expression& value) { return value == make_constant(true); }

class subquery_binder {
 public:
  subquery_binder(binder& script, relation& rows) : script_(script), rows_(rows) {}

  /// Keeps the rows for which the test is TRUE, or for which it is FALSE.
  void filter(const sql::expression& test, bool wanted) {
    subquery_rows inner = bind_rows(test);
    if (!test.arguments.empty()) {
      const expression sought = values().bind(test.arguments[0]);
      const expression equal = make_call("=", {sought, inner.items[0]}, test.where);
      inner.conditions.push_back(wanted ? equal
                                        : make_or({equal, is_unknown(sought, inner.items[0])}));
    }
    join(wanted ? join_kind::semi : join_kind::anti, inner.node, inner.conditions, test.where);
    values_.emplace(test.subquery.get(), make_constant(wanted));
  }

  /// Joins the rows to the subquery's distinct values, and to a count of them.
  void compute(const sql::expression& test) {
    const location& where = test.where;
    const subquery_rows inner = bind_rows(test);
    const joined_schema both = join_schemas({rows_.node, inner.node});
    const auto is_own = [&](const expression& part) {
      return part.as_constant() != nullptr || both.side_of(part) == right_side;
    };
    if (!std::ranges::all_of(inner.conditions, is_own) ||
        !std::ranges::all_of(inner.items, is_own)) {
      throw user_error(
          "a subquery that uses the outer query's columns must be a whole condition "
          "of WHERE, joined to the others by AND",
          where, "or use LEFT JOIN");
    }
    const node_ptr table =
        make_filter(inner.node, both.within(right_side, make_and(inner.conditions)), where);
    const expression item =
        inner.items.empty() ? make_constant(true) : both.within(right_side, inner.items[0]);
    const expression has_rows = has_any(table, make_constant(true), where);
    if (test.arguments.empty()) return void(values_.emplace(test.subquery.get(), has_rows));
    const expression sought = values().bind(test.arguments[0]);
    const expression has_null = has_any(table, make_call("is null", {item}), where);
    const expression is_found = has_equal(table, item, sought, where);
    const expression is_open =
        make_or({has_null, make_and({has_rows, make_call("is null", {sought})})});
    values_.emplace(test.subquery.get(),
                    make_case({is_found, make_constant(true), is_open,
                               make_null(data_type::boolean), make_constant(false)}));
  }

  subquery_values finish() && { return std::move(values_); }
  bool knows(const sql::expression& test) const { return values_.contains(test.subquery.get()); }

 private:
  expression_binder values() const { return script_.expressions(rows_.names, "IN"); }

  subquery_rows bind_rows(const sql::expression& test) {
    const sql::query& query = *test.subquery;
    const sql::select& select = query.branches.front();
    const bool is_open = only_filters(script_, query);
    relation inner =
        is_open ? script_.bind_table(*select.from, {select}) : relation{script_.bind_query(query)};
    if (!is_open) inner.names = scope_of(inner.node->columns);
    const std::size_t offset = rows_.node->columns.size();
    for (scope_column& each : inner.names.columns)
      each.value = remap_columns(each.value, [&](std::size_t index) { return index + offset; });

    expression_binder names = script_.expressions(inner.names, "a subquery");
    names.resolve = [&](const sql::expression& part) -> std::optional<expression> {
      if (part.kind != sql::expression_kind::name || inner.names.look_up(part.path)) return {};
      const auto outer = rows_.names.look_up(part.path);
      return outer ? std::optional(outer->value) : std::nullopt;
    };
    subquery_rows bound{inner.node};
    if (is_open && select.condition)
      bound.conditions = conjuncts(names.bind_condition(*select.condition));
    if (test.arguments.empty()) return bound;
    const std::vector<sql::named_expression> all{{{.kind = sql::expression_kind::star}}};
    for (const sql::named_expression& item : is_open ? select.items : all) {
      if (item.value.kind != sql::expression_kind::star) {
        bound.items.push_back(names.bind(item.value));
        continue;
      }
      for (const scope_column& each : inner.names.expand(item.value))
        bound.items.push_back(each.value);
    }
    if (bound.items.size() == 1) return bound;
    throw user_error("the subquery of IN must select one column", select.where);
  }

  /// Whether either is NULL, as keys that a join can find its rows by.
  static expression is_unknown(const expression& sought, const expression& item) {
    const auto always = [](const expression& value) {
      return make_or({make_call("is null", {value}), make_call("is not null", {value})});
    };
    return make_or({make_call("=", {make_call("is null", {sought}), always(item)}),
                    make_call("=", {always(sought), make_call("is null", {item})})});
  }

  /// Whether any row of the table meets the condition.
  expression has_any(const node_ptr& table, const expression& condition, const location& where) {
    return has_equal(is_true(condition) ? table : make_filter(table, condition, where),
                     make_constant(true), make_constant(true), where);
  }

  expression has_equal(const node_ptr& table, const expression& item, const expression& sought,
                       const location& where) {
    const auto [distinct, indexes] = make_distinct(table, {item}, where);
    const node_ptr marked = make_projection(
        {distinct, {make_column(distinct->columns, indexes[0]), make_constant(true)}},
        {"item", "is found"}, where);
    const schema both = join_schemas({rows_.node, marked}).columns;
    const std::size_t offset =
        join(join_kind::left, marked,
             {make_call("=", {sought, make_column(both, both.size() - 2)}, where)}, where);
    return make_call("is not null", {make_column(rows_.node->columns, offset + 1)});
  }

  /// Gives where the table's columns start.
  std::size_t join(join_kind kind, const node_ptr& table, std::vector<expression> conditions,
                   const location& where) {
    const auto [node, offset] =
        plan_join_steps({.kind = kind,
                         .sides = {rows_.node, table},
                         .names = {"a", "b"},
                         .conditions = std::move(conditions),
                         .where = where,
                         .warn = [&](const diagnostic& problem) { script_.warn(problem); },
                         .state_ttl = script_.state_ttl(),
                         .prefers_table = true});
    rows_.node = node;
    return offset;
  }

  binder& script_;
  relation& rows_;
  subquery_values values_;
};

void filter_by_subqueries(const sql::expression& condition, bool wanted, subquery_binder& tests) {
  if (condition.subquery) return tests.filter(condition, wanted);
  if (condition.function != "not" && (condition.function != "and" || !wanted)) return;
  for (const sql::expression& part : condition.arguments)
    filter_by_subqueries(part, wanted != (condition.function == "not"), tests);
}

}  // namespace

subquery_values bind_subqueries(binder& script, const sql::select& select, relation& rows) {
  subquery_binder tests(script, rows);
  const auto compute = [&](const sql::expression& part) {
    if (part.subquery && !tests.knows(part)) tests.compute(part);
    return false;
  };
  if (select.condition) {
    filter_by_subqueries(*select.condition, true, tests);
    sql::any_part(*select.condition, compute);
  }
  for (const sql::named_expression& item : select.items) sql::any_part(item.value, compute);
  return std::move(tests).finish();
}

}  // namespace cep
