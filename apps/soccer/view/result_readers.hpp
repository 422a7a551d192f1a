// Keeps the latest of each kind of result in a game_state.
#pragma once

#include <functional>
#include <set>

#include <cep/stage.hpp>

#include "apps/soccer/view/game_state.hpp"

namespace cep::soccer {

struct result_reader {
  std::vector<std::size_t> columns;
  /// Takes rows with no NULL in those columns, while the state's mutex is held.
  std::function<void(const batch&, game_state&)> read;
};

/// Reads shots, possession, running totals and the changes of heat maps, told apart by their
/// columns.
class result_readers {
 public:
  /// Throws user_error for any other stream, and for one that has only some of a kind's columns.
  explicit result_readers(std::span<const stage_input> inputs);

  column_mask mask(std::size_t input) const;
  /// These take the state's mutex. `load` keeps only the heat maps of these inputs.
  void read(std::size_t input, const batch& rows, game_state& state) const;
  void load(decoder& in, game_state& state) const;

 private:
  std::vector<result_reader> readers_;
  std::set<std::string> names_;
};

}  // namespace cep::soccer
