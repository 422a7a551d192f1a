// What the topology page needs besides the status: what changes only at a reload.
#pragma once

#include <string>

#include "libcep/flow/registry.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/topology/topology.hpp"

namespace cep {

/// `stages`, those that run, each with its actors, inputs and named streams; and `parts`, the
/// sources, stages, queries and sinks with their settings. Of a URL only the host is shown.
std::string graph_as_json(const wiring& actors, const topology& written, const registry& types);

}  // namespace cep
