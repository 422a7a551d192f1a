// `cep run` and `cep query`: runs a topology to its end, and says how it went.
#pragma once

#include "apps/cli/commands.hpp"
#include "libcep/topology/compile.hpp"

namespace cep::cli {

/// For this machine's cores and this program's functions, with warnings on standard error.
compile_options options_here(bool will_run);

/// Throws as `execute` does.
exit_status run_topology(const command& given);

}  // namespace cep::cli
