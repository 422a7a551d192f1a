// Functions that choose one of their arguments, or one of a map's values.
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/scalar_function.hpp"

namespace cep {
namespace {

using map_view = std::span<const map_entry>;

std::optional<std::int64_t> look_up(map_view entries, std::int64_t key) {
  for (const map_entry& entry : entries) {
    if (entry.key == key) return entry.value;
  }
  return std::nullopt;
}

}  // namespace

void add_conditional_functions(function_catalog& catalog) {
  catalog.add_rewrite("and", 0, SIZE_MAX, make_and);
  catalog.add_rewrite("or", 0, SIZE_MAX, make_or);
  catalog.add_rewrite("if", 3, 3, make_case);
  catalog.add_rewrite("typeof", 1, 1, [](const std::vector<expression>& given, const location&) {
    return make_constant(
        std::string(given[0].is_null_literal() ? "NULL" : to_string(given[0].type())));
  });
  catalog.add_rewrite("coalesce", 1, SIZE_MAX, make_coalesce);
  catalog.add_rewrite("ifnull", 2, 2, make_coalesce);
  catalog.add_alias("nvl", "ifnull");
  catalog.add_rewrite("nullif", 2, 2, [](std::vector<expression> pair, const location& where) {
    return make_case({make_call("=", pair, where), expression(), pair[0]}, where);
  });
  catalog.add("[]", make_function(look_up));
  catalog.add_alias("element_at", "[]");
  catalog.add("cardinality", make_function([](map_view entries) {
                return static_cast<std::int64_t>(entries.size());
              }));
}

}  // namespace cep
