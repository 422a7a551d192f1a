// The pitch of the live view, after TechniBall's GameView: a sink that keeps the state of the
// match, and that state as JSON. docs/ui.md describes it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <cep/stage.hpp>
#include <cep/view.hpp>

#include "apps/soccer/report/report.hpp"
#include "apps/soccer/view/game_state.hpp"

namespace cep::soccer {

inline constexpr std::string_view view_type_name = "soccer.view";

/// The type of sink that shows its match on `screen`.
stage_type view_type(const std::shared_ptr<game_screen>& screen);

inline constexpr std::string_view optical_view_type_name = "soccer.optical_view";

/// The same for positions that come from optical tracking.
stage_type optical_view_type(const std::shared_ptr<game_screen>& screen);

/// Adds such a sink and a soccer.report to a topology that follows the ball and has none, with any
/// stages that they need. No other sink's rows change.
void add_pitch(topology_editor& topology);

/// The JSON of the match on `screen`:
///
///     /view/game                         the match, its totals, its report and its grids' names
///     /view/frames?after=MS              the latest shots, and the frames after an earlier one
///     /view/heat?grid=&win=&player=      whole heat maps; what is left out stands for all
std::optional<std::string> answer_pitch(const game_screen& screen,
                                        const latest<report_state>& report,
                                        const view_request& asked);

}  // namespace cep::soccer
