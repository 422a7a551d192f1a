// Seeded cases of DECIMAL and nested expressions, with what unbounded integers and vectors make of
// them.
#pragma once

#include <cstdint>

#include "tests/golden/golden_case.hpp"

namespace cep::test {

golden_case random_types_case(std::uint64_t seed);

}  // namespace cep::test
