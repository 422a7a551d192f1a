#include "libcep/plan/bind/bind_expression.hpp"

#include <utility>

#include <fmt/core.h>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/sql/parser.hpp"

namespace cep {
namespace {

constexpr std::string_view months_call = "interval months";

void refuse_semantics(const sql::expression& call) {
  if (call.semantics == sql::match_semantics::unstated) return;
  throw user_error("RUNNING and FINAL are for aggregates, FIRST and LAST in MATCH_RECOGNIZE",
                   call.where);
}

void check_scalar_call(const expression_binder& binder, const sql::expression& call) {
  const std::string name = in_quotes(call.function);
  if (call.over) {
    throw user_error(fmt::format("OVER cannot be used in {}", binder.clause), call.where,
                     "filter by it with QUALIFY, or select it in a subquery");
  }
  refuse_semantics(call);
  if (binder.is_aggregate(call)) {
    throw user_error(fmt::format("the aggregate {} cannot be used in {}", name, binder.clause),
                     call.where, "filter by it with HAVING, or select it in a subquery");
  }
  for (const std::string_view ordered : {"lag", "lead", "row_number", "rank", "dense_rank"}) {
    if (call.function == ordered && !binder.functions.scalars.contains(ordered)) {
      throw user_error(name + " needs OVER (...)", call.where);
    }
  }
  if (call.distinct || call.filter || call.ignore_nulls) {
    throw user_error(name + " is not an aggregate, so it takes no DISTINCT, FILTER or IGNORE NULLS",
                     call.where, suggest(call.function, binder.functions.aggregates.names()));
  }
}

expression call_scalar(const catalog& functions, const sql::expression& call,
                       std::vector<expression> arguments) {
  if (!functions.scalars.contains(call.function)) {
    if (call.function == "unnest") {
      throw user_error("UNNEST stands in FROM", call.where,
                       "write FROM t CROSS JOIN UNNEST(items) AS u(item)");
    }
    if (call.function == "proctime") {
      throw user_error("PROCTIME() cannot be used here", call.where,
                       "select it in a view, or declare it in the table: p AS PROCTIME()");
    }
    for (const std::string_view varying : {"now", "current_timestamp", "rand", "random"}) {
      if (call.function != varying) continue;
      throw user_error(in_quotes(varying) + " would give another result on each run", call.where,
                       "no function reads a clock or is random; rowtime is a row's event time");
    }
    std::vector<std::string> names = functions.scalars.names();
    for (std::string& name : functions.aggregates.names()) names.push_back(std::move(name));
    throw user_error("unknown function " + in_quotes(call.function), call.where,
                     suggest(call.function, names));
  }
  return at_place(call.where, [&] {
    return functions.scalars.call(call.function, std::move(arguments), call.where);
  });
}

/// CASE x WHEN a THEN ... as CASE WHEN x = a THEN ...
expression make_case_of(std::vector<expression> parts, const sql::expression& written) {
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) {
    parts[i] = make_call("=", {parts[0], parts[i]}, written.arguments[i].where);
  }
  parts.erase(parts.begin());
  return make_case(std::move(parts), written.where);
}

/// A time plus or less an interval that has months.
std::optional<expression> add_months(const expression_binder& binder, const sql::expression& call) {
  const bool subtracts = call.function == "-";
  if ((call.function != "+" && call.function != "date_add" && !subtracts) ||
      call.arguments.size() != 2)
    return std::nullopt;
  const std::size_t side =
      call.function == "+" && call.arguments[0].function == months_call ? 0 : 1;
  if (call.arguments[side].function != months_call) return std::nullopt;
  const auto& parts = call.arguments[side].arguments;
  const std::int64_t months = std::get<std::int64_t>(parts[0].constant);
  expression moved =
      make_call("timestampadd",
                {make_constant(std::string("month")), make_constant(subtracts ? -months : months),
                 binder.bind(call.arguments[1 - side])},
                call.where);
  if (parts[1].constant == value(duration(0))) return moved;
  return make_call(subtracts ? "-" : "+", {moved, make_constant(parts[1].constant)}, call.where);
}

/// An aggregate that takes only plain types is given the first of these that it accepts.
bound_aggregate bind_to_arguments(const aggregate_catalog& aggregates, aggregate_request request,
                                  std::vector<expression>& operands) {
  const std::vector<expression> given = operands;
  const bool takes_any = aggregates.takes_any_type(request.name);
  const bool adds_up = request.name == "sum" || request.name == "avg";
  const auto attempt = [&](data_type for_number, data_type for_variant) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      const data_type type = given[i].type();
      const data_type taken = takes_any ? (adds_up && type == variant_type ? number_type : type)
                              : type == number_type  ? for_number
                              : type == variant_type ? for_variant
                                                     : plain_type(type);
      operands[i] = make_cast(given[i], taken, request.where);
      const value* constant = operands[i].as_constant();
      request.arguments[i].type = taken;
      request.arguments[i].constant = constant != nullptr ? std::optional(*constant) : std::nullopt;
    }
    return at_place(request.where, [&] { return aggregates.bind(request); });
  };
  try {
    return attempt(data_type::real, data_type::real);
  } catch (const user_error&) {
    return attempt(data_type::bigint, data_type::varchar);
  }
}

expression bind_call(const expression_binder& binder, const sql::expression& call) {
  if (call.subquery) {
    throw user_error(fmt::format("a subquery cannot be used in {}", binder.clause), call.where,
                     "IN and EXISTS take one in WHERE and in the items of SELECT");
  }
  check_scalar_call(binder, call);
  if (call.function == months_call) sql::refuse_months(call.where);
  if (auto moved = add_months(binder, call)) return *std::move(moved);
  std::vector<expression> arguments;
  arguments.reserve(call.arguments.size());
  for (const sql::expression& each : call.arguments) arguments.push_back(binder.bind(each));
  if (call.function == "case") return make_case(std::move(arguments), call.where);
  if (call.function == "case of") return make_case_of(std::move(arguments), call);
  if (call.function == "negate") return make_call("-", std::move(arguments), call.where);
  return call_scalar(binder.functions, call, std::move(arguments));
}

/// count(*), and count(1), which is the same.
bool counts_every_row(const sql::expression& call) {
  if (call.function != "count" || call.distinct || call.arguments.size() != 1) return false;
  const sql::expression& counted = call.arguments.front();
  return (counted.kind == sql::expression_kind::star && counted.path.empty()) ||
         (counted.kind == sql::expression_kind::literal && !is_null(counted.constant));
}

/// With OVER, the standard has FIRST_VALUE and LAST_VALUE take a NULL like any other value.
bool respects_nulls(const sql::expression& call) {
  const bool by_default = call.over && call.function.ends_with("_value");
  return !call.ignore_nulls.value_or(!by_default);
}

}  // namespace

expression expression_binder::bind(const sql::expression& written) const {
  if (written.kind == sql::expression_kind::literal) {
    const auto* real = std::get_if<double>(&written.constant);
    if (real == nullptr) return make_constant(written.constant);
    return make_literal(*real, written.digits.empty() ? format_value(*real) : written.digits);
  }
  if (written.kind == sql::expression_kind::cast) {
    const auto cast = written.function == "try_cast" ? make_try_cast : make_cast;
    return cast(bind(written.arguments.front()), written.type, written.where);
  }
  if (auto answer = resolve ? resolve(written) : std::nullopt) return *std::move(answer);
  if (written.kind == sql::expression_kind::name) return names.resolve(written.path).value;
  if (written.kind == sql::expression_kind::call) return bind_call(*this, written);
  throw user_error("* can stand only alone in SELECT, and in count(*)", written.where);
}

expression expression_binder::bind_condition(const sql::expression& written) const {
  return coerce(bind(written), data_type::boolean, clause, written.where);
}

planned_aggregate expression_binder::bind_aggregate(const sql::expression& call) const {
  aggregate_request request{call.function, call.where, {}, call.distinct, respects_nulls(call)};
  planned_aggregate planned{call.function + (call.distinct ? "(DISTINCT " : "(")};
  if (!counts_every_row(call)) {
    for (const sql::expression& each : call.arguments) {
      const expression& argument = planned.operands.emplace_back(bind(each));
      request.arguments.push_back({.where = each.where});
      planned.name += (planned.operands.size() > 1 ? ", " : "") + to_string(argument);
    }
  }
  planned.name += planned.operands.empty() ? "*)" : ")";
  if (call.ignore_nulls) planned.name += *call.ignore_nulls ? " IGNORE NULLS" : " RESPECT NULLS";
  planned.function = bind_to_arguments(functions.aggregates, std::move(request), planned.operands);
  if (!call.filter) return planned;

  const expression filter = coerce(bind(*call.filter), data_type::boolean, "FILTER", call.where);
  planned.name += " FILTER (WHERE " + to_string(filter) + ")";
  // A row that the filter leaves out must not fail in an argument: sum(1 / x) FILTER (WHERE x > 0).
  for (expression& argument : planned.operands) {
    if (!argument.arguments().empty()) argument = make_case({filter, argument}, call.where);
  }
  planned.operands.push_back(filter);
  planned.filtered = true;
  return planned;
}

bool expression_binder::is_aggregate(const sql::expression& written) const {
  return written.kind == sql::expression_kind::call && functions.is_aggregate(written.function);
}

std::int64_t count_of(const expression& count, std::string_view what, const location& where) {
  const auto* number = std::get_if<std::int64_t>(count.as_constant());
  if (number != nullptr && *number >= 0) return *number;
  throw user_error(fmt::format("{} must be a constant whole number, and not negative", what),
                   where);
}

}  // namespace cep
