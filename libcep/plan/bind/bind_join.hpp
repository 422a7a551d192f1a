// JOIN, in SQL's form and in Lightning's.
#pragma once

#include "libcep/plan/bind/binder.hpp"

namespace cep {

relation bind_join(binder& script, const sql::join_table& join, const location& where,
                   const from_context& context);

[[noreturn]] void refuse_lone_as_of(const sql::table& table);

}  // namespace cep
