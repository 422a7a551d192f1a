// The soccer application, as it joins a program. docs/soccer.md has its rules and records.
#pragma once

namespace cep {
class extensions;
class registry;
}  // namespace cep

namespace cep::soccer {

/// Adds the stage types whose names start with "soccer.".
void register_stages(registry& types);

/// Adds those, the commands `soccer` and `demo`, and the pitch of the live view.
void extend(extensions& program);

}  // namespace cep::soccer
