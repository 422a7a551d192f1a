// `cep bench` and `cep tune`. docs/tuning.md is their manual.
#pragma once

#include "apps/cli/commands.hpp"
#include "libcep/flow/registry.hpp"

namespace cep::cli {

exit_status bench_topologies(const command& given, const registry& types);

exit_status tune_topology(const command& given, const registry& types);

}  // namespace cep::cli
