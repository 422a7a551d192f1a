// What a user should know of a reload or a resume before trusting its results.
#pragma once

#include <string>
#include <vector>

#include "libcep/migration/graph_change.hpp"

namespace cep {

/// They follow from the graphs alone, so a dry run has them too.
std::vector<std::string> warnings_of(const graph_change& change);

}  // namespace cep
