// What the spec of a stage of rules says of each, so that a reload can report on them by name.
// These are further kinds of state_part, labelled with the rule's name, and checkpoints hold them.
#pragma once

#include "libcep/flow/stage_identity.hpp"

namespace cep::rule_sets {

/// One for each rule, with its rule::logic.
inline constexpr auto logic_part = static_cast<state_part::kind>(16);
/// One for each of its steps that has state, with its rule_step::state.
inline constexpr auto step_state_part = static_cast<state_part::kind>(17);
/// After each of those, with a hash of the logic up to and including that step.
inline constexpr auto step_logic_part = static_cast<state_part::kind>(18);

}  // namespace cep::rule_sets
