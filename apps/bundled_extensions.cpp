// The extensions that every program made with run_program has. This file alone knows both sides:
// apps/cli does not include them, and they include only its public headers.
#include "apps/cli/commands.hpp"
#include "apps/soccer/extension.hpp"

void cep::cli::add_bundled_extensions(extensions& program) { soccer::extend(program); }
