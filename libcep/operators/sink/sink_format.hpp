// The format of a sink, whatever its destination.
#pragma once

#include <string_view>

#include "libcep/formats/format_choice.hpp"

namespace cep {

/// As find_output_format. Throws user_error if the sink's settings or inputs do not suit it.
output_format choose_output_format(const format_list& formats, const stage_setup& sink,
                                   std::string_view name, std::string_view path = {});

}  // namespace cep
