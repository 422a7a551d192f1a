// The format of a sink and the columns that its settings name, whatever its destination.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "libcep/formats/format_choice.hpp"

namespace cep {

/// As find_output_format. Throws user_error if the sink's settings or inputs do not suit it.
output_format choose_output_format(const format_list& formats, const stage_setup& sink,
                                   std::string_view name, std::string_view path = {});

/// The places in an input of the columns that a list of names gives; none if it is not set. Throws
/// user_error for an empty list or an unknown column.
std::vector<std::size_t> listed_columns(const settings& values, std::string_view setting,
                                        stage_input input);

}  // namespace cep
