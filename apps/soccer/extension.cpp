#include "apps/soccer/extension.hpp"

#include <memory>

#include <cep/program.hpp>

#include "apps/soccer/commands/commands.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/view/view.hpp"

namespace cep::soccer {

void register_stages(registry& types) {
  for (const auto describe :
       {enricher_type, tracker_type, running_totals_type, ball_contact_type, possession_type,
        shots_type, heat_map_type, positions_type, play_type, movement_type, load_type}) {
    types.add_stage(describe());
  }
}

void extend(extensions& program) {
  register_stages(program.types());
  const auto screen = std::make_shared<game_screen>();
  const auto report = std::make_shared<latest<report_state>>();
  program.types().add_sink(view_type(screen));
  program.types().add_sink(optical_view_type(screen));
  program.types().add_sink(report_type(report));
  for (command_spec each : {soccer_command(), analyse_command(report), simulate_command(),
                            summary_command(), demo_command(report)}) {
    program.add_command(std::move(each));
  }
  program.add_view({add_pitch, [=](const view_request& asked) {
                      return answer_pitch(*screen, *report, asked);
                    }});
}

}  // namespace cep::soccer
