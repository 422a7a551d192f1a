// What is added to the program, and how an added command is run.
#pragma once

#include "apps/cli/commands.hpp"
#include "cep/program.hpp"

namespace cep::cli {

/// It is filled before the command line is read.
extensions& program_extensions();

/// Runs `given.added`.
exit_status run_added_command(const command& given);

}  // namespace cep::cli
