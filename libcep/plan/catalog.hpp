// The functions that queries can call. A new catalog has the built-in ones, and users add theirs.
#pragma once

#include "libcep/expr/function_catalog.hpp"
#include "libcep/operators/aggregate/catalog.hpp"

namespace cep {

struct catalog {
  function_catalog scalars;
  aggregate_catalog aggregates;

  bool is_aggregate(std::string_view name) const {
    return aggregates.contains(name) && !(aggregates.gives_way(name) && scalars.has_own(name));
  }
};

}  // namespace cep
