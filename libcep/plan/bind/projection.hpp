// Filters and computed columns. Each is fused with the one below it, and one that changes nothing
// becomes no step.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "libcep/plan/rewrite/fuse_projections.hpp"

namespace cep {

/// A node, and where in it are the values that were asked for.
struct located_columns {
  node_ptr node;
  std::vector<std::size_t> indexes;
};

/// A column that is passed on keeps its time_attribute.
node_ptr make_projection(projection step, const std::vector<std::string>& names,
                         const location& where);
node_ptr make_filter(const node_ptr& input, const expression& condition, const location& where);

/// Has each of the step's columns somewhere, under any name, with other columns or not. That takes
/// no stage if they are only picked.
located_columns compute(projection step, const location& where);
/// As compute, but the input's columns stay where they are.
located_columns append(const node_ptr& input, const std::vector<expression>& values,
                       const location& where);

/// A column of the node as a constant if it is known to be one, and otherwise as a reference.
expression column_or_constant(const plan_node& node, std::size_t index);

}  // namespace cep
