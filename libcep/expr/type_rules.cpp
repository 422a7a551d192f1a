#include "libcep/expr/type_rules.hpp"

#include <algorithm>

#include "libcep/data/decimal.hpp"
#include "libcep/expr/expression_node.hpp"

namespace cep {
namespace {

constexpr data_type bigint_as_decimal = decimal_type(19, 0);

bool is_any_number(data_type type) {
  return type == data_type::bigint || type == data_type::real || type == number_type ||
         is_decimal(type);
}

bool is_empty_constant(const expression& nested) {
  return is_nested(nested.type()) && nested.as_constant() != nullptr && nested.node().raw.empty();
}

std::optional<data_type> wider_type(data_type one, data_type other) {
  if (one == other) return one;
  if (one == variant_type || other == variant_type) {
    return one == data_type::map || other == data_type::map ? std::nullopt
                                                            : std::optional(variant_type);
  }
  if (is_any_number(one) && is_any_number(other)) {
    if (one == data_type::bigint || other == data_type::bigint) {
      const data_type wide = one == data_type::bigint ? other : one;
      return is_decimal(wide) ? wider_type(wide, bigint_as_decimal) : wide;
    }
    if (!is_decimal(one) || !is_decimal(other)) return data_type::real;
    return decimal_for(
        std::max(precision_of(one) - scale_of(one), precision_of(other) - scale_of(other)),
        std::max(scale_of(one), scale_of(other)));
  }
  if (!is_nested(one) || family_of(one) != family_of(other) ||
      members_of(one).size() != members_of(other).size()) {
    return std::nullopt;
  }
  std::vector<type_member> members;
  for (const type_member& each : members_of(one)) {
    const auto type = wider_type(each.type, members_of(other)[members.size()].type);
    if (!type) return std::nullopt;
    members.push_back({each.name, *type});
  }
  return nested_type(family_of(one), std::move(members));
}

}  // namespace

std::optional<int> implicit_cast_cost(const expression& from, data_type to) {
  const data_type type = from.type();
  if (type == to) return 0;
  if (from.is_null_literal() || (type == number_type && to == data_type::bigint)) return 1;
  if (is_any_number(type) && to == data_type::real) return 2;
  if (type == data_type::varchar && from.as_constant() != nullptr &&
      !is_null(*from.as_constant()) && to == data_type::timestamp) {
    return 3;
  }
  if (type == variant_type && is_plain(to) && to != data_type::map) {
    return to == data_type::varchar  ? 3
           : to == data_type::bigint ? 4
           : to == data_type::real   ? 5
                                     : 6;
  }
  if (is_plain(to)) return std::nullopt;
  const bool widens = is_decimal(to)
                          ? exact_type(from).has_value()
                          : (is_empty_constant(from) && family_of(type) == family_of(to)) ||
                                (family_of(type) == family_of(to) ? wider_type(to, type).has_value()
                                                                  : wider_type(to, type) == to);
  return widens ? std::optional(2) : std::nullopt;
}

std::optional<data_type> exact_type(const expression& number) {
  if (is_decimal(number.type())) return number.type();
  if (!number.node().digits.empty()) return decimal_type_of(number.node().digits);
  if (number.type() != data_type::bigint) return std::nullopt;
  if (number.is_null_literal()) return decimal_type(1, 0);
  const auto* whole = std::get_if<std::int64_t>(number.as_constant());
  return whole == nullptr ? bigint_as_decimal : decimal_type_of(std::to_string(*whole));
}

data_type decimal_for(int whole_digits, int places) {
  return decimal_type(std::clamp(whole_digits + places, 1, max_decimal_digits), places);
}

std::optional<data_type> common_type(std::span<const expression> alternatives) {
  const auto is_exact = [](const expression& each) { return exact_type(each).has_value(); };
  const auto has_decimal = [](const expression& each) { return is_decimal(each.type()); };
  const bool are_exact =
      std::ranges::any_of(alternatives, has_decimal) && std::ranges::all_of(alternatives, is_exact);
  const expression* widest = nullptr;
  std::optional<data_type> common;
  for (const expression& each : alternatives) {
    if (each.is_null_literal() || (common && is_empty_constant(each))) continue;
    const data_type type = are_exact ? exact_type(each).value() : each.type();
    const auto wider = common && !is_empty_constant(*widest) ? wider_type(*common, type) : type;
    if (!wider && !implicit_cast_cost(*widest, type)) continue;
    common = wider.value_or(type);
    widest = &each;
  }
  return common;
}

}  // namespace cep
