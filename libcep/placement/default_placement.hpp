// Chooses threads for the actors that nobody placed.
#pragma once

#include <cstddef>

#include "libcep/flow/placement.hpp"

namespace cep {

/// Adds every actor that `named` lacks: on new threads, named auto.N, while there are cores to
/// spare and work enough for them, and otherwise on the named ones. It goes by stage_plan::cost,
/// and by nothing but its arguments.
placement default_placement(const wiring& actors, std::size_t cores, placement named = {});

}  // namespace cep
