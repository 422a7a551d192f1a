// How likely a shot is to score, by where and how it is taken. fit_expected_goals.py fits the
// model.
#pragma once

#include <cstdint>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

enum class shot_kind : std::uint8_t { foot, header, free_kick, penalty };

/// `from` is in metres: x before the goal line, and y beside the middle of the goal.
double expected_goals(point from, shot_kind kind);

}  // namespace cep::soccer
