#include "apps/cli/include/cep/program.hpp"

#include <exception>
#include <new>
#include <string>

#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"

namespace cep {

int run_program(int argc, char** argv, const std::function<void(extensions&)>& extend) {
  cli::exit_status status = cli::exit_status::failed;
  try {
    cli::set_up_console();
    cli::extend_program(extend);
    status = cli::execute(cli::parse_command_line({argv + 1, argv + argc}));
  } catch (const user_error& error) {
    cli::print_error(error.what());
    status = cli::exit_status::wrong_command;
  } catch (const std::bad_alloc&) {
    cli::print_error("error: out of memory");
  } catch (const std::exception& error) {
    cli::print_error(std::string("error: ") + error.what());
  }
  return static_cast<int>(status);
}

}  // namespace cep
