// The words for the loss of one node, which recovery prefers to those for a link between two.
#pragma once

#include <string>
#include <string_view>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

inline constexpr std::string_view node_loss_start = "lost the node ";

inline std::string loss_of(const std::string& node) {
  return std::string(node_loss_start) + in_quotes(node);
}

inline bool names_a_node(std::string_view loss) { return loss.starts_with(node_loss_start); }

}  // namespace cep
