// CREATE FUNCTION: a call stands for the function's body, with its arguments in place of the
// parameters.
#pragma once

#include <memory>
#include <vector>

#include "libcep/flow/engine_options.hpp"
#include "libcep/plan/catalog.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

/// Each may call those before it. The definitions outlive the result. Throws user_error.
std::unique_ptr<const catalog> with_sql_functions(
    const catalog& given, const std::vector<sql::function_definition>& definitions,
    const engine_options& limits);

}  // namespace cep
