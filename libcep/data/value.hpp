// One value of any type, for constants, settings and tests. Hot paths read columns instead.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "libcep/data/column.hpp"
#include "libcep/data/column_builder.hpp"

namespace cep {

/// std::monostate is NULL; the other alternatives are in the order of data_type.
using value = std::variant<std::monostate, bool, std::int64_t, double, std::string, timestamp,
                           duration, std::vector<map_entry>>;

inline bool is_null(const value& item) { return item.index() == 0; }

/// The type of a value that is not NULL.
inline data_type type_of(const value& item) { return static_cast<data_type>(item.index() - 1); }

/// A value of a type that is not plain is its text; that of a VARIANT is its JSON.
value value_at(const column& values, row_index row);

/// Appends NULL, or what value_at gives for the builder's type.
void append_value(column_builder& builder, const value& item);

}  // namespace cep
