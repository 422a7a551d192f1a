// Which casts are implicit, and what type several expressions can share.
#pragma once

#include <optional>
#include <span>

#include "libcep/expr/expression.hpp"

namespace cep {

/// What an implicit cast counts against an overload: 0 for none, and nothing if there is no such
/// cast.
std::optional<int> implicit_cast_cost(const expression& from, data_type to);

/// The DECIMAL that holds it exactly, if it is a DECIMAL, a BIGINT or a literal in plain digits.
std::optional<data_type> exact_type(const expression& number);

/// The narrowest DECIMAL with so many places, and so many digits before them or as many as fit.
data_type decimal_for(int whole_digits, int places);

/// The narrowest type to which all can be cast implicitly; else that of the first. Nothing if all
/// are the NULL literal.
std::optional<data_type> common_type(std::span<const expression> alternatives);

}  // namespace cep
