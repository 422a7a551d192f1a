// What each of the program's commands does.
#pragma once

#include <functional>

#include "apps/cli/command_line.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/plan/catalog.hpp"

namespace cep {
class extensions;
}

namespace cep::cli {

enum class exit_status : std::uint8_t { done = 0, failed = 1, wrong_command = 2 };

/// What topologies and queries can name. Any more are added before a command is executed.
registry& program_types();
catalog& program_functions();

/// Adds the extensions that are part of every program. It is defined outside apps/cli.
void add_bundled_extensions(extensions& program);

/// Adds those, and then lets `extend`, if there is one, add more.
void extend_program(const std::function<void(extensions&)>& extend);

/// Throws user_error for a wrong command, topology or query, and run_error for a failure that comes
/// before a run or outside one.
exit_status execute(const command& given);

}  // namespace cep::cli
