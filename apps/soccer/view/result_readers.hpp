// Keeps the latest of each kind of result in a game_state.
#pragma once

#include <functional>
#include <optional>

#include <cep/stage.hpp>

#include "apps/soccer/view/game_state.hpp"

namespace cep::soccer {

struct result_reader {
  std::vector<std::size_t> columns;
  /// Takes rows with no NULL in those columns, while the state's mutex is held.
  std::function<void(const batch&, game_state&)> read;
};

/// For shots, possession, running totals or the changes of heat maps, told apart by their columns;
/// nothing for any other stream. Throws user_error if it has only some of a kind's columns.
std::optional<result_reader> result_reader_for(const stage_input& input);

}  // namespace cep::soccer
