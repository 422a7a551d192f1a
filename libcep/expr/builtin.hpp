// The built-in functions, by family. To add one, copy a line in the file of its family.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "libcep/expr/function_catalog.hpp"

namespace cep {

void add_comparison_functions(function_catalog& catalog);
void add_conditional_functions(function_catalog& catalog);
void add_decimal_functions(function_catalog& catalog);
void add_digest_functions(function_catalog& catalog);
void add_json_functions(function_catalog& catalog);
void add_math_functions(function_catalog& catalog);
void add_nested_functions(function_catalog& catalog);
void add_network_functions(function_catalog& catalog);
void add_text_format_functions(function_catalog& catalog);
void add_text_functions(function_catalog& catalog);
void add_text_search_functions(function_catalog& catalog);
void add_time_functions(function_catalog& catalog);

/// A call with NUMBER arguments. A row in which all of them are whole goes to `whole`, and any
/// other to `fractional`; if that is null, the row is rejected.
expression call_on_numbers(std::string name, const scalar_function& whole,
                           const scalar_function* fractional, std::vector<expression> arguments,
                           const location& where);

/// For a call of ip_in_cidr: pairs of keys, of the address and of the range. If the call is TRUE,
/// the two of some pair are equal.
std::vector<std::array<expression, 2>> cidr_keys(const expression& call);

/// Null if there is no such cast.
std::shared_ptr<const scalar_function> cast_function(data_type from, data_type to);

}  // namespace cep
