// A source that is being read may gain columns at the end of its `columns`. Its reader goes on with
// the layout that it has, which suits only a format that finds each value by its name.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "libcep/data/schema.hpp"
#include "libcep/flow/settings.hpp"

namespace cep {

bool takes_added_columns(std::string_view format);

/// Whether a source with these settings may have had that value of `columns`, a line for each.
bool only_adds_columns(std::string_view before, const settings& after);

/// Where the new columns of a source's rows begin: before the time of arrival, if they have that.
/// Nothing if anything else differs, such as which column is the event time.
std::optional<std::size_t> first_added_column(const schema& before, const schema& after);

}  // namespace cep
