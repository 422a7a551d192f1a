// The items of a source's `columns` and `types`: a name and a type, or a name and what computes it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "libcep/formats/text_layout.hpp"

namespace cep {

/// Sets `declared`, `computed` and what goes with them. Throws user_error for a bad item.
void read_declarations(const settings& values, read_options& options);

/// Without the double quotes that it may stand in.
std::string unquoted_name(std::string_view name);

/// The unquoted name and the rest of `name AS rest`.
std::optional<std::pair<std::string, std::string>> split_at_as(std::string_view text);

}  // namespace cep
