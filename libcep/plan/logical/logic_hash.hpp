// The hash of what one step does with its inputs.
#pragma once

#include <cstdint>

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// See stage_identity::logic. Checkpoints store it, so what is hashed of an operator must not
/// change once it is released.
std::uint64_t hash_logic(const plan_node& step);

}  // namespace cep
