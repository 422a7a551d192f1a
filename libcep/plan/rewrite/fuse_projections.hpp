// Makes one step of filters and computed columns that follow one another, so that a query has few
// actors.
//
// The binder applies this rewrite to each projection as it adds it, because what it binds next
// depends on the result: whether a GROUP BY is the window's own, and so which columns serve as
// time; whether a union's column is a constant, which may take another type; and how deep the plan
// is.
#pragma once

#include <cstddef>
#include <vector>

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// A project_op that is not a node yet.
struct projection {
  node_ptr input;
  std::vector<expression> columns;
  expression filter = make_constant(true);
  std::size_t steps = 1;
  expression written_filter = make_constant(true);
};

/// The same projection over the input's own input, if the input is a projection too and the two
/// together are no more work; otherwise as it is.
projection fuse(projection outer);

}  // namespace cep
