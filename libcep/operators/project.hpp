// The stateless stage that filters rows and computes columns: WHERE, HAVING and the SELECT list.
#pragma once

#include <optional>
#include <vector>

#include "libcep/expr/expression.hpp"
#include "libcep/flow/stage_plan.hpp"

namespace cep {

struct project_spec {
  schema input;
  /// A BOOLEAN over the input. The columns are computed only for rows that pass it.
  std::optional<expression> filter;
  /// One expression over the input for each column of `output`, of its type.
  std::vector<expression> columns;
  schema output;
  /// The query, to which rejected rows are put down.
  location where;
};

/// Output 0 has the rows. Output 1, "rejected", has a row for each one whose expression failed,
/// with the columns file and line (of the query), reason, and raw (the values that were read). Both
/// inherit ties. The plan is `single`; it may be changed to `any`.
stage_plan plan_project(project_spec spec);

/// As above, with each of the input's columns as its plain_type.
stage_plan plan_plain_types(const schema& input);

/// As above, with the input's columns.
stage_plan plan_filter(const schema& input, expression condition, location where = {});

}  // namespace cep
