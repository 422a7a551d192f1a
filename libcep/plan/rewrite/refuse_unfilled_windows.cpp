#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {

void refuse_unfilled_windows(logical_plan& plan) {
  replace_nodes(plan, [](const node_ptr& node) {
    const auto* windows = node->as<window_op>();
    if (windows == nullptr || windows->window.fill == gap_filling::none) return node;
    throw user_error(
        "FILL needs a GROUP BY of the window's bounds, directly over the window",
        windows->window.where,
        "group by window_start or window_end, and by keys that do not compute with them");
  });
}

}  // namespace cep
