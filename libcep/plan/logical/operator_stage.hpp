// Which operator runs each kind of step.
#pragma once

#include <string_view>
#include <vector>

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

struct operator_stage {
  /// Names the stage: QUERY.PART.
  std::string_view part;
  /// Output 0 has the rows. One named "rejected" goes to QUERY.rejected.
  stage_plan plan;
};

/// For any step but a source, a registered stage, a scan, a view or an emit_op. `ids` has those of
/// each input's columns, which only a plan that is to run needs.
operator_stage stage_for(const plan_node& step, std::vector<column_ids> ids = {});

}  // namespace cep
