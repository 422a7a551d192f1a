// A script's plan, for a caller that does something else with it than bind_script does.
#pragma once

#include "libcep/plan/logical/logical_plan.hpp"
#include "libcep/plan/query.hpp"

namespace cep {

/// As bind_script, but gives the script's own part, and does not add it.
plan_part bind_part(logical_plan& plan, const sql::script& script, const query_setup& setup);

}  // namespace cep
