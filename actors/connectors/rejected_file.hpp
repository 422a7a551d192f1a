// Stores the rejected rows of a feed, which are to be had nowhere else.
#pragma once

#include <functional>
#include <string>

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// For ordering_setup::keep_rejected. It adds JSON Lines to the file, which it makes at the first
/// row. If it cannot, it warns once, so that a stray line never ends a run.
std::function<void(const batch&, const stage_context&)> rejected_file(std::string path);

}  // namespace cep
