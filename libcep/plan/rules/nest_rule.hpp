// Decides whether a rule can run inside its set's stage, and plans its steps if so.
#pragma once

#include "libcep/plan/logical/provenance.hpp"
#include "libcep/plan/rules/rule_files.hpp"

namespace cep {
class function_catalog;
}

namespace cep::rule_sets {

/// Fills in the rule's steps, its input and how that is read. Unless its plan is one chain of
/// punctual steps over a stream, it gets none, and the whole plan is its input.
void nest_rule(const node_ptr& result, provenance& origins, const function_catalog* functions,
               planned_rule& planned);

}  // namespace cep::rule_sets
