// Makes a topology safe to run again and again: it reads only files, and writes nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/topology/stand_ins.hpp"

namespace cep {

/// The topology with a "hash" sink of the same format in place of each sink, no checkpoints, files
/// read at full speed, and the recordings as inputs. Throws user_error for a mistake in the tables
/// that it replaces.
topology for_benchmarks(topology written, const registry& types,
                        const std::vector<recording>& recordings);

/// The types that a benchmark run is compiled with. They refuse an input that cannot be read twice,
/// before they open it, unless the checkpoint folder `replayed` has a log of it.
registry benchmark_types(const registry& types, const std::optional<std::string>& replayed);

/// The same work on one thread of this host.
topology on_one_thread(topology written);

/// Equal for two topologies that differ in nothing but placement.
std::string computation_of(const topology& written);

}  // namespace cep
