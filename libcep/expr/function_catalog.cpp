#include "libcep/expr/function_catalog.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/kernel.hpp"
#include "libcep/expr/type_rules.hpp"

namespace cep {
namespace {

using overload_list = std::vector<std::shared_ptr<const scalar_function>>;

std::string lower_case(std::string_view name) {
  return absl::AsciiStrToLower({name.data(), name.size()});
}

bool is_operator(std::string_view name) {
  return name.empty() || !absl::ascii_isalpha(static_cast<unsigned char>(name[0])) ||
         name.find(' ') != std::string_view::npos;
}

std::optional<int> cost_of_call(const scalar_function& function,
                                const std::vector<expression>& arguments) {
  const std::size_t expected = function.parameters.size();
  if (function.variadic ? arguments.size() < expected : arguments.size() != expected) return {};
  int total = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto cost = implicit_cast_cost(arguments[i], function.parameter_at(i).type);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

std::shared_ptr<const scalar_function> cheapest(const overload_list& overloads,
                                                const std::vector<expression>& arguments) {
  std::shared_ptr<const scalar_function> best;
  int best_cost = 0;
  for (const auto& candidate : overloads) {
    const auto cost = cost_of_call(*candidate, arguments);
    if (!cost || (best && *cost >= best_cost)) continue;
    best = candidate;
    best_cost = *cost;
  }
  return best;
}

std::string signature_of(const scalar_function& function) {
  std::string text;
  for (const auto& each : function.parameters) {
    text.append(text.empty() ? "" : ", ").append(to_string(each.type));
  }
  return fmt::format("({}{})", text, function.variadic ? "..." : "");
}

[[noreturn]] void refuse_arguments(std::string_view name, const overload_list& overloads,
                                   std::vector<std::string> usages,
                                   const std::vector<expression>& arguments,
                                   const location& where) {
  std::string given;
  for (const expression& each : arguments) {
    given.append(given.empty() ? "" : ", ")
        .append(each.is_null_literal() ? "NULL" : to_string(each.type()));
  }
  for (const auto& each : overloads) usages.push_back(signature_of(*each));
  std::erase(usages, "");
  const std::string accepted = absl::StrJoin(usages, " or ");
  throw user_error(fmt::format("{} cannot be applied to ({})", in_quotes(name), given), where,
                   fmt::format("it takes {}; CAST converts a value", accepted));
}

void check_constant(const scalar_function::parameter& parameter, const expression& argument,
                    const location& where) {
  const auto* text = std::get_if<std::string>(argument.as_constant());
  if (parameter.check == nullptr || text == nullptr) return;
  at_place(where, [&] { parameter.check(*text); });
}

/// A VARIANT that a function takes for a number becomes a NUMBER. Says whether any did.
bool take_variants_as_numbers(const scalar_function& function, std::vector<expression>& arguments,
                              const location& where) {
  bool has_any = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const data_type wanted = function.parameter_at(i).type;
    if (arguments[i].type() != variant_type) continue;
    if (wanted != data_type::bigint && wanted != data_type::real) continue;
    arguments[i] = make_cast(arguments[i], number_type, where);
    has_any = true;
  }
  return has_any;
}

expression call_overload(const std::string& name, std::shared_ptr<const scalar_function> function,
                         const overload_list& overloads, std::vector<expression> arguments,
                         const location& where) {
  std::vector<expression> with_fractions = arguments;
  bool has_numbers = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& parameter = function->parameter_at(i);
    if (arguments[i].type() == number_type && parameter.type == data_type::bigint) {
      with_fractions[i] = make_null(data_type::real);
      has_numbers = true;
    } else {
      with_fractions[i] = arguments[i] = make_cast(arguments[i], parameter.type, where);
      check_constant(parameter, arguments[i], where);
    }
  }
  if (has_numbers) {
    return call_on_numbers(name, *function, cheapest(overloads, with_fractions).get(),
                           std::move(arguments), where);
  }
  const data_type result = function->result;
  return finish_node(
      {expression_kind::call, result, name, std::move(arguments), std::move(function)}, where);
}

std::string describe_count(std::size_t least, std::size_t most) {
  if (least == most) return counted(least, "argument");
  if (most == SIZE_MAX) return fmt::format("{} or more arguments", least);
  return fmt::format("{} to {} arguments", least, most);
}

}  // namespace

void function_catalog::add(std::string_view name, scalar_function function) {
  entry& known = entries_[lower_case(name)];
  known.name = lower_case(name);
  const std::string signature = signature_of(function);
  for (const auto& other : known.overloads) {
    if (signature_of(*other) == signature) {
      throw user_error(fmt::format("there is already a function {}{}", printable(name), signature));
    }
  }
  known.overloads.push_back(std::make_shared<const scalar_function>(std::move(function)));
}

void function_catalog::add_rewrite(std::string_view name, std::size_t least, std::size_t most,
                                   rewrite rewritten) {
  entry& known = entries_[lower_case(name)];
  known.name = lower_case(name);
  known.rewritten = std::move(rewritten);
  known.least_arguments = least;
  known.most_arguments = most;
}

void function_catalog::add_generic(std::string_view name, std::string usage, generic made) {
  entry& known = entries_[lower_case(name)];
  known.name = lower_case(name);
  known.generics.push_back(std::move(made));
  known.usages.push_back(std::move(usage));
}

void function_catalog::add_alias(std::string_view alias, std::string_view name) {
  const entry* known = find(name);
  CEP_ASSERT(known != nullptr);
  entries_[lower_case(alias)] = *known;
}

bool function_catalog::contains(std::string_view name) const {
  return find(name) != nullptr || built_in().find(name) != nullptr;
}

std::vector<std::string> function_catalog::names() const {
  std::vector<std::string> found;
  for (const function_catalog* catalog : {this, &built_in()}) {
    for (const auto& [name, known] : catalog->entries_) {
      if (!is_operator(name)) found.push_back(name);
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

expression function_catalog::call(std::string_view name, std::vector<expression> arguments,
                                  const location& where) const {
  overload_list overloads;
  const entry* last = nullptr;
  for (const entry* known : {find(name), built_in().find(name)}) {
    if (known == nullptr) continue;
    overloads.insert(overloads.end(), known->overloads.begin(), known->overloads.end());
    last = known;
  }
  if (last == nullptr) {
    throw user_error("unknown function " + in_quotes(name), where, suggest(name, names()));
  }
  const entry* own = find(name);
  if (own == nullptr || !cheapest(own->overloads, arguments)) {
    for (const generic& each : last->generics) {
      if (auto made = each(arguments, where)) return *std::move(made);
    }
  }
  if (auto function = cheapest(overloads, arguments)) {
    if (take_variants_as_numbers(*function, arguments, where))
      return call(name, std::move(arguments), where);
    return call_overload((own != nullptr ? own : last)->name, std::move(function), overloads,
                         std::move(arguments), where);
  }
  if (!last->rewritten) refuse_arguments(name, overloads, last->usages, arguments, where);
  if (arguments.size() < last->least_arguments || arguments.size() > last->most_arguments) {
    throw user_error(
        fmt::format("{} takes {}, not {}", in_quotes(name),
                    describe_count(last->least_arguments, last->most_arguments), arguments.size()),
        where);
  }
  return last->rewritten(std::move(arguments), where);
}

const function_catalog& function_catalog::built_in() {
  static const function_catalog functions = [] {
    function_catalog catalog;
    // An alias has what its function has by then, so these come first.
    add_decimal_functions(catalog);
    add_nested_functions(catalog);
    add_json_functions(catalog);
    add_digest_functions(catalog);
    add_network_functions(catalog);
    add_text_format_functions(catalog);
    add_comparison_functions(catalog);
    add_conditional_functions(catalog);
    add_math_functions(catalog);
    add_text_functions(catalog);
    add_text_search_functions(catalog);
    add_time_functions(catalog);
    return catalog;
  }();
  return functions;
}

const function_catalog::entry* function_catalog::find(std::string_view name) const {
  const auto found = entries_.find(lower_case(name));
  return found == entries_.end() ? nullptr : &found->second;
}

expression make_call(std::string_view name, std::vector<expression> arguments,
                     const location& where) {
  return function_catalog().call(name, std::move(arguments), where);
}

}  // namespace cep
