// MATCH_RECOGNIZE.
#pragma once

#include "libcep/plan/bind/binder.hpp"

namespace cep {

relation bind_pattern(binder& script, const sql::match_table& match, const location& where,
                      const from_context& context);

}  // namespace cep
