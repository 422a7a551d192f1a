// Says what a search found: on the screen, and in the comments of the file that it writes.
#pragma once

#include <string>

#include "apps/tuning/tuner.hpp"

namespace cep {

/// A table of the candidates that were run, and the conclusions.
std::string describe_tuning(const tuning_outcome& found, const tuning_request& request);

layout_comments comment_on_tuning(const tuning_outcome& found, const tuning_request& request);

}  // namespace cep
