// The sink that drops its rows, for trying a query and for timing it.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep {

stage_type blackhole_type();

}  // namespace cep
