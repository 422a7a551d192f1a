#include "apps/cli/include/cep/program.hpp"

#include <exception>
#include <string>

#include "actors/coordinator/memory_watch.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/signals.hpp"

namespace cep {

int run_program(int argc, char** argv, const std::function<void(extensions&)>& extend) {
  cli::exit_status status = cli::exit_status::failed;
  try {
    cli::catch_lack_of_memory();
    cli::set_up_console();
    cli::extend_program(extend);
    status = cli::execute(cli::parse_command_line({argv + 1, argv + argc}));
  } catch (const user_error& error) {
    cli::print_error(error.what());
    status = cli::exit_status::wrong_command;
  } catch (const std::exception& error) {
    cli::print_error("error: " + reason_of(error));
  }
  return static_cast<int>(status);
}

}  // namespace cep
