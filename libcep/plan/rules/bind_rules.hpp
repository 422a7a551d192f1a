// Makes one query of the files of a rule set.
#pragma once

#include "libcep/plan/query.hpp"
#include "libcep/plan/rules/rule_files.hpp"

namespace cep::rule_sets {

/// As bind_script. The result has the rule's name, and then each column that any rule has. Rules
/// that read one stream in one order run in one stage. A rule that cannot run so has the stages
/// that it would have as a query, and then such a stage to itself. The files' scripts are used up.
void bind_rules(logical_plan& plan, rule_files& rules, const query_setup& setup,
                rule_compiler& compiler);

}  // namespace cep::rule_sets
