// Three small sources for tests that plan SQL.
#pragma once

#include <string>

#include "libcep/flow/graph.hpp"

namespace cep::test {

/// e(t, k, side, code, v, w) and f(t, k, x, y) have a row for each of 40 seconds. In e's row i, k
/// is i % 3, v is i, and w is 100 * i, or NULL in every seventh. names(k, name) has no time or
/// rows.
graph graph_of_sources();

/// The same, with the script as the query "q" and a collector "out" of its rows.
graph graph_of_query(const std::string& script, std::uint32_t instances = 1);

}  // namespace cep::test
