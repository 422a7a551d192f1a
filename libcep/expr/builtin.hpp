// The built-in functions, by family. To add one, copy a line in the file of its family.
#pragma once

#include <memory>
#include <string>

#include "libcep/expr/function_catalog.hpp"

namespace cep {

void add_comparison_functions(function_catalog& catalog);
void add_conditional_functions(function_catalog& catalog);
void add_math_functions(function_catalog& catalog);
void add_text_functions(function_catalog& catalog);
void add_text_search_functions(function_catalog& catalog);
void add_time_functions(function_catalog& catalog);

/// Null if there is no such cast.
std::shared_ptr<const scalar_function> cast_function(data_type from, data_type to);

}  // namespace cep
