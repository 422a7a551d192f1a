// TUMBLE, HOP, SESSION and CUMULATE.
#pragma once

#include <vector>

#include "libcep/plan/bind/binder.hpp"

namespace cep {

/// `rows`, in place of the window's written input, with the bounds of their windows.
relation bind_window(const binder& script, relation rows, const sql::window_table& window,
                     const location& where);

/// Adds to a GROUP BY's keys the bounds that they determine, so that a query may group by
/// window_start and select window_end.
void add_implied_bounds(const relation& rows, std::vector<expression>& keys);

/// Flink's older spelling, GROUP BY TUMBLE(time, size), as the window function that means the same.
/// Nothing if `key` is no such call.
std::optional<sql::window_table> as_group_window(const sql::expression& key);

}  // namespace cep
