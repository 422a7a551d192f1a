#include "libcep/plan/bind/sql_functions.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_expression.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

/// A parameter that is used twice doubles the size at each level of calls.
constexpr std::size_t max_expanded_parts = 10'000;

/// How deep the calls within one written call have got, and how many there have been.
struct open_calls {
  std::size_t depth = 0;
  std::size_t count = 0;
};

std::optional<std::size_t> parameter_called(const sql::function_definition& defined,
                                            const std::string& name) {
  const auto found = std::ranges::find_if(
      defined.parameters, [&](const sql::identifier& each) { return same_name(each.text, name); });
  return found == defined.parameters.end()
             ? std::nullopt
             : std::optional(static_cast<std::size_t>(found - defined.parameters.begin()));
}

/// `later` begins with the function itself.
void check_definition(std::span<const sql::function_definition> later, const catalog& known) {
  const sql::function_definition& defined = later.front();
  const std::string name = sql::to_lower(defined.name.text);
  if (known.scalars.contains(name) || known.aggregates.contains(name)) {
    throw user_error("there already is a function " + in_quotes(name), defined.name.where);
  }
  for (std::size_t i = 0; i < defined.parameters.size(); ++i) {
    const sql::identifier& each = defined.parameters[i];
    if (parameter_called(defined, each.text) != i)
      throw user_error("there are two parameters " + in_quotes(each.text), each.where);
  }
  sql::any_part(defined.body, [&](const sql::expression& part) {
    if (part.kind == sql::expression_kind::name &&
        !parameter_called(defined, part.path.front().text)) {
      throw user_error(in_quotes(name) + " has no parameter " + in_quotes(part.path.front().text),
                       part.where);
    }
    if (std::ranges::any_of(later, [&](const sql::function_definition& each) {
          return same_name(each.name.text, part.function);
        })) {
      throw user_error("a function can call only those that are defined before it", part.where);
    }
    return false;
  });
}

void check_expansion(const expression& part, std::size_t depth, std::size_t& parts,
                     std::size_t max_depth, const location& where) {
  sql::check_nesting(depth, max_depth, where);
  if (++parts > max_expanded_parts)
    throw user_error("this call stands for an expression of more than 10000 parts", where);
  for (const expression& each : part.arguments())
    check_expansion(each, depth + 1, parts, max_depth, where);
}

expression expand(const sql::function_definition& defined, const catalog& functions,
                  const std::vector<expression>& arguments) {
  const scope no_names;
  const auto resolve = [&](const sql::expression& part) -> std::optional<expression> {
    if (part.kind != sql::expression_kind::name) return std::nullopt;
    expression found = arguments[parameter_called(defined, part.path.front().text).value()];
    for (const sql::identifier& each : std::span(part.path).subspan(1))
      found = make_call(".", {found, make_constant(each.text)}, each.where);
    return found;
  };
  return expression_binder{functions, no_names, "a function", resolve}.bind(defined.body);
}

}  // namespace

std::unique_ptr<const catalog> with_sql_functions(
    const catalog& given, const std::vector<sql::function_definition>& definitions,
    const engine_options& limits) {
  auto all = std::make_unique<catalog>(given);
  // Calls within calls are bound anew each time, so the work is bounded too.
  const auto calls = std::make_shared<open_calls>();
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    check_definition(std::span(definitions).subspan(i), *all);
    const sql::function_definition& defined = definitions[i];
    const auto call = [&defined, &functions = *all, calls, max_depth = limits.max_nesting](
                          const std::vector<expression>& arguments, const location& where) {
      calls->count = calls->depth == 0 ? 0 : calls->count + 1;
      if (calls->count > max_expanded_parts)
        throw user_error("this call makes more than 10000 others", where);
      sql::check_nesting(calls->depth + 1, max_depth, where);
      ++calls->depth;
      const absl::Cleanup leave = [&] { --calls->depth; };
      expression made = expand(defined, functions, arguments);
      std::size_t parts = 0;
      check_expansion(made, 1, parts, max_depth, where);
      return made;
    };
    all->scalars.add_rewrite(defined.name.text, defined.parameters.size(),
                             defined.parameters.size(), call);
  }
  return all;
}

}  // namespace cep
