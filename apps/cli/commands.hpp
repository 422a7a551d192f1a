// What each of the program's commands does.
#pragma once

#include "apps/cli/command_line.hpp"
#include "cep/program.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/plan/catalog.hpp"

namespace cep::cli {

enum class exit_status : std::uint8_t { done = 0, failed = 1, wrong_command = 2 };

/// What topologies and queries can name. Any more are added before a command is executed.
registry& program_types();
catalog& program_functions();

/// It is filled before the command line is read.
extensions& program_extensions();

/// Adds the extensions that are part of every program. It is defined outside apps/cli.
void add_bundled_extensions(extensions& program);

/// Throws user_error for a wrong command, topology or query, and run_error for a failure that comes
/// before a run or outside one.
exit_status execute(const command& given);

/// Runs `given.added`.
exit_status run_added_command(const command& given);

/// `cep bench` and `cep tune`. docs/tuning.md is their manual.
exit_status bench_topologies(const command& given, const registry& types);
exit_status tune_topology(const command& given, const registry& types);

}  // namespace cep::cli
