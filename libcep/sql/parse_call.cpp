// Calls of functions: the forms that SQL spells with keywords, and FILTER and OVER.
#include <algorithm>
#include <array>
#include <utility>

#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

/// A unit such as HOUR, which functions take as text.
expression parse_unit_name(token_cursor& in) {
  const identifier unit =
      in.at(token_kind::string) ? in.take() : in.expect(token_kind::word, "a unit such as HOUR");
  return literal(to_lower(unit.text), unit.where);
}

/// TRIM([LEADING | TRAILING | BOTH] [characters] FROM text), or TRIM(text [, characters]).
void parse_trim(token_cursor& in, expression& called) {
  const bool has_side = in.at_any({"LEADING", "TRAILING", "BOTH"}) && !in.at_any({")", ","}, 1);
  if (has_side) {
    called.function = in.at("LEADING") ? "ltrim" : (in.at("TRAILING") ? "rtrim" : "trim");
    in.take();
  }
  auto& arguments = called.arguments;
  if (!in.at("FROM")) arguments = in.list_of(parse_expression);
  if (in.accept("FROM")) arguments.insert(arguments.begin(), parse_expression(in));
}

/// Whether the keyword comes between two arguments of this function, in place of a comma.
bool accept_separator(token_cursor& in, const std::string& function) {
  if (in.accept(",")) return true;
  if (function == "position") return in.accept_any({"IN", "FROM"});
  if (function == "substring" || function == "substr") return in.accept_any({"FROM", "FOR"});
  if (function == "overlay") return in.accept_any({"PLACING", "FROM", "FOR"});
  if (function == "json_object") return in.accept_any({"VALUE", ":"});
  return function == "extract" && in.accept("FROM");
}

void accept_null_treatment(token_cursor& in, expression& called) {
  if (in.accept("IGNORE NULLS")) {
    called.ignore_nulls = true;
  } else if (in.accept("RESPECT NULLS")) {
    called.ignore_nulls = false;
  }
}

bool collects(const expression& called) {
  return std::ranges::count(std::array{"array_agg", "list", "string_agg", "listagg"},
                            called.function) > 0;
}

/// An aggregate's ORDER BY becomes its last argument.
void accept_aggregate_order(token_cursor& in, expression& called) {
  if (!collects(called) || !in.at("ORDER")) return;
  expression order = call("order by", {}, in.here());
  for (sort_key& each : parse_order_by(in)) {
    order.arguments.push_back(std::move(each.key));
    order.arguments.push_back(literal(each.descending));
    order.arguments.push_back(literal(each.nulls_first.value_or(false)));
  }
  called.arguments.push_back(std::move(order));
}

expression row_of(std::vector<named_expression> fields, const location& where) {
  expression row = call("named row", {}, where);
  std::vector<expression> names;
  for (named_expression& each : fields) {
    const bool is_column = each.value.kind == expression_kind::name;
    names.push_back(literal(each.name   ? each.name->text
                            : is_column ? each.value.path.back().text
                                        : "f" + std::to_string(names.size() + 1)));
    row.arguments.push_back(std::move(each.value));
  }
  row.arguments.insert(row.arguments.end(), names.begin(), names.end());
  return row;
}

named_expression parse_row_field(token_cursor& in) {
  return {parse_expression(in), in.accept_alias()};
}

named_expression parse_braced_field(token_cursor& in) {
  identifier name = in.at(token_kind::string) ? in.take() : in.expect_name("a field's name");
  in.expect(":");
  return {parse_expression(in), std::move(name)};
}

void parse_arguments(token_cursor& in, expression& called) {
  const std::string& function = called.function;
  auto& arguments = called.arguments;
  called.distinct = in.accept("DISTINCT");
  if (!called.distinct && in.at_name(1)) in.accept("ALL");
  const bool has_unit =
      function == "extract" || function == "timestampadd" || function == "timestampdiff";
  do {
    if (function == "json_object" && in.at(token_kind::string, 1)) in.accept("KEY");
    const auto parse = !arguments.empty()       ? parse_expression
                       : has_unit               ? parse_unit_name
                       : function == "position" ? parse_operand
                                                : parse_expression;
    arguments.push_back(parse(in));
  } while (accept_separator(in, function));
  accept_aggregate_order(in, called);
  if ((function == "floor" || function.starts_with("ceil")) && in.accept("TO")) {
    arguments.push_back(parse_unit_name(in));
  }
  accept_null_treatment(in, called);
}

frame_bound parse_frame_bound(token_cursor& in) {
  frame_bound bound{.where = in.here()};
  if (in.accept("CURRENT ROW")) return bound;
  if (!in.accept("UNBOUNDED")) bound.distance = parse_operand(in);
  bound.kind = frame_bound::side::following;
  if (in.accept("FOLLOWING")) return bound;
  in.expect("PRECEDING");
  bound.kind = frame_bound::side::preceding;
  return bound;
}

window_frame parse_frame(token_cursor& in) {
  window_frame frame{.counts_rows = in.at("ROWS")};
  in.take();
  const bool has_end = in.accept("BETWEEN");
  frame.start = parse_frame_bound(in);
  if (has_end) {
    in.expect("AND");
    frame.end = parse_frame_bound(in);
  }
  return frame;
}

void parse_call_clauses(token_cursor& in, expression& called) {
  if (collects(called) && in.accept("WITHIN GROUP (")) {
    accept_aggregate_order(in, called);
    in.expect(")");
  }
  if (in.at("WITHIN GROUP")) {
    throw user_error("WITHIN GROUP is not supported, except for listagg", in.here(),
                     "for a percentile, use approx_quantile(value, 0.5)");
  }
  accept_null_treatment(in, called);
  if (in.accept("FILTER (")) {
    in.expect("WHERE");
    called.filter = std::make_shared<expression>(parse_expression(in));
    in.expect(")");
  }
  if (in.at("OVER (") || (in.at("OVER") && in.at_name(1))) {
    window_spec spec{.where = in.take().where};
    if (in.at("(")) {
      spec = parse_window_spec(in);
    } else {
      spec.base = in.take();
    }
    called.over = std::make_shared<window_spec>(std::move(spec));
  }
}

// These are apart from parse_call, whose frame is on the stack once for each level of calls.

[[gnu::noinline]] void parse_cast(token_cursor& in, expression& called) {
  expression from = parse_expression(in);
  in.expect("AS");
  called = cast_to(std::move(from), parse_type(in), called.function, called.where);
}

[[gnu::noinline]] void parse_row_fields_of(token_cursor& in, expression& called) {
  called = row_of(in.list_of(parse_row_field), called.where);
}

[[gnu::noinline]] void parse_returning(token_cursor& in, expression& called) {
  const location where = called.where;
  called = cast_to(std::move(called), parse_type(in), "try_cast", where);
}

}  // namespace

expression parse_call(token_cursor& in) {
  const identifier function = in.take();
  in.expect("(");
  expression called = call(to_lower(function.text), {}, function.where);
  if (called.function == "cast" || called.function == "try_cast") {
    parse_cast(in, called);
    in.expect(")");
    return called;
  }
  if (called.function == "row") {
    parse_row_fields_of(in, called);
  } else if (called.function == "trim") {
    parse_trim(in, called);
  } else if (!in.at(")")) {
    parse_arguments(in, called);
  }
  if (called.function == "json_value" && in.accept("RETURNING")) parse_returning(in, called);
  in.expect(")");
  parse_call_clauses(in, called);
  return called;
}

std::optional<expression> accept_constructor(token_cursor& in) {
  const location where = in.here();
  if (in.accept("{")) {
    expression row = row_of(in.list_of(parse_braced_field), where);
    in.expect("}");
    return row;
  }
  if (in.accept("MAP {")) {
    expression entries = call("map", {}, where);
    for (bool has_more = !in.at("}"); has_more; has_more = in.accept(",")) {
      entries.arguments.push_back(parse_expression(in));
      in.expect(":");
      entries.arguments.push_back(parse_expression(in));
    }
    in.expect("}");
    return entries;
  }
  const bool is_map = in.at("MAP [");
  if (!in.accept_any({"ARRAY [", "MAP [", "["})) return std::nullopt;
  expression nested = call(is_map ? "map" : "array", {}, where);
  if (!in.at("]")) nested.arguments = in.list_of(parse_expression);
  in.expect("]");
  // A column may be called map.
  if (is_map && nested.arguments.size() == 1)
    return call("[]", {name("map", where), nested.arguments[0]}, where);
  return nested;
}

window_spec parse_window_spec(token_cursor& in) {
  window_spec spec{.where = in.here()};
  in.expect("(");
  if (in.at_name() && !in.at_any({"ROWS", "RANGE", "PARTITION", "ORDER"})) spec.base = in.take();
  spec.partition_by = parse_partition_by(in);
  spec.order_by = parse_order_by(in);
  if (in.at_any({"ROWS", "RANGE"})) spec.frame = parse_frame(in);
  in.expect(")");
  return spec;
}

}  // namespace cep::sql
