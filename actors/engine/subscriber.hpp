// The sink that hands rows to a program's callback, on a thread of its own behind a ring.
#pragma once

#include "cep/listener.hpp"
#include "libcep/flow/registry.hpp"

namespace cep {

/// A callback that is slow holds the run back, and one that throws fails it.
stage_plan plan_subscriber(const stage_input& input, listener told);

}  // namespace cep
