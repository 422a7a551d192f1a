// The grid of the heat maps that follow the direction of attack. A cell's index is row * columns +
// column, from the lowest x and y of a pitch on which the player attacks towards high x.
#pragma once

#include <algorithm>
#include <string_view>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

inline constexpr std::size_t territory_along = 21;
inline constexpr std::size_t territory_across = 14;
inline constexpr std::size_t territory_cells = territory_along * territory_across;
inline constexpr std::string_view territory_grid = "21x14";

/// The place is on the pitch.
inline std::size_t territory_cell(point at, pitch_size pitch) {
  const auto part = [](double place, double side, std::size_t parts) {
    return std::min(static_cast<std::size_t>((place / side + 0.5) * static_cast<double>(parts)),
                    parts - 1);
  };
  return part(at.y, pitch.width, territory_across) * territory_along +
         part(at.x, pitch.length, territory_along);
}

}  // namespace cep::soccer
