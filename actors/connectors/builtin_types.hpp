// The formats, sources and sinks that every program on the engine starts with.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep {

registry builtin_types();

}  // namespace cep
