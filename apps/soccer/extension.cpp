#include "apps/soccer/extension.hpp"

#include <memory>

#include <cep/program.hpp>

#include "apps/soccer/commands/commands.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/view/view.hpp"

namespace cep::soccer {

void register_stages(registry& types) {
  for (const auto describe : {enricher_type, tracker_type, running_totals_type, ball_contact_type,
                              possession_type, shots_type, heat_map_type}) {
    types.add_stage(describe());
  }
}

void extend(extensions& program) {
  register_stages(program.types());
  for (const auto describe : {soccer_command, simulate_command, summary_command, demo_command}) {
    program.add_command(describe());
  }
  const auto screen = std::make_shared<game_screen>();
  program.types().add_sink(view_type(screen));
  program.add_view(
      {add_pitch, [screen](const view_request& asked) { return answer_pitch(*screen, asked); }});
}

}  // namespace cep::soccer
