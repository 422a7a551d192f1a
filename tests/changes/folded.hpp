// Runs SQL over rows that are given, and adds changes up.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/simulation.hpp"

namespace cep::test {

/// The sources e and f both have the columns (t, k, g, v), of which t is the time in seconds.
using source_rows = std::map<std::string, std::vector<timed_row>>;

/// Times that often repeat, few keys, and some NULLs.
source_rows random_sources(std::uint64_t seed, std::size_t rows_each);

/// Those before this second.
source_rows before(const source_rows& sources, std::int64_t second);

/// The query "q", with a collector "out" of its rows.
graph graph_for(const source_rows& sources, const std::string& sql, std::uint32_t instances = 1);

/// How often each row occurs, as text.
using row_counts = std::map<std::string, int>;

row_counts counted_rows(const std::vector<collected_row>& rows);

/// What the changes add up to. The test fails if one takes back a row that is not there, if -U and
/// +U are not in pairs, or if an update changes nothing.
row_counts folded(const std::vector<collected_row>& changes);

/// The rows of "out". The test fails if the run does.
std::vector<collected_row> rows_of(simulation_result result);

}  // namespace cep::test
