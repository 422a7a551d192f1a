// Exact arithmetic. It applies where one side is a DECIMAL and the other is exact too: see
// exact_type. Beside any other number, a DECIMAL becomes a DOUBLE.
#include <algorithm>

#include "libcep/data/decimal.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/checked_math.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/type_rules.hpp"

namespace cep {
namespace {

using digits_or_overflow = std::optional<unscaled>;

int whole_digits_of(data_type decimal) { return precision_of(decimal) - scale_of(decimal); }

/// A BIGINT is read as it is, and its type is the DECIMAL that would hold it.
struct exact_operands {
  std::vector<expression> values;
  data_type left;
  data_type right;

  int scale() const { return std::max(scale_of(left), scale_of(right)); }
  int whole_digits() const { return std::max(whole_digits_of(left), whole_digits_of(right)); }
};

void add_exact_operator(function_catalog& catalog, const char* name,
                        expression (*make)(const char*, const exact_operands&, const location&)) {
  catalog.add_generic(
      name, "(DECIMAL, DECIMAL)",
      [=](std::vector<expression> given, const location& where) -> std::optional<expression> {
        if (given.size() != 2 || (!is_decimal(given[0].type()) && !is_decimal(given[1].type())))
          return std::nullopt;
        const auto left = exact_type(given[0]);
        const auto right = exact_type(given[1]);
        if (!left || !right) return std::nullopt;
        if (given[0].type() == data_type::real) given[0] = make_cast(given[0], *left, where);
        if (given[1].type() == data_type::real) given[1] = make_cast(given[1], *right, where);
        return make(name, {std::move(given), *left, *right}, where);
      });
}

/// `combine` is given both sides with the same number of places.
template <class Combine>
expression with_equal_scales(const char* name, const exact_operands& sides, data_type result,
                             Combine combine, const location& where) {
  const auto compute = [=, more_left = sides.scale() - scale_of(sides.left),
                        more_right = sides.scale() - scale_of(sides.right)](const raw_arguments& in,
                                                                            raw_result& out) {
    const auto left = add_places(unscaled_of(in[0]), more_left);
    const auto right = add_places(unscaled_of(in[1]), more_right);
    if (left && right) return combine(*left, *right, out);
    out.fault = overflow.reason;
  };
  return make_raw_call(name, sides.values, result, compute, where);
}

expression exact_sum_of(const char* name, const exact_operands& sides, const location& where) {
  const data_type type = decimal_for(sides.whole_digits() + 1, sides.scale());
  const auto add = [type, subtracts = *name == '-'](unscaled left, unscaled right,
                                                    raw_result& out) {
    const bool overflows = subtracts ? __builtin_sub_overflow(left, right, &left)
                                     : __builtin_add_overflow(left, right, &left);
    out.set_decimal(overflows ? digits_or_overflow() : left, type);
  };
  return with_equal_scales(name, sides, type, add, where);
}

expression exact_product(const char* name, const exact_operands& sides, const location& where) {
  const int scale = scale_of(sides.left) + scale_of(sides.right);
  if (scale > max_decimal_digits) {
    throw user_error("this product would have more than 38 places", where,
                     "round a side, or cast it to DOUBLE");
  }
  const data_type type =
      decimal_for(whole_digits_of(sides.left) + whole_digits_of(sides.right), scale);
  const auto multiply = [type](const raw_arguments& in, raw_result& out) {
    unscaled product = 0;
    const bool overflows = __builtin_mul_overflow(unscaled_of(in[0]), unscaled_of(in[1]), &product);
    out.set_decimal(overflows ? digits_or_overflow() : product, type);
  };
  return make_raw_call(name, sides.values, type, multiply, where);
}

/// Dividing the digits, and not two rounded doubles, makes 0.3 / 0.1 exactly 3.
expression decimal_quotient(const char* name, const exact_operands& sides, const location& where) {
  const auto divide = [](unscaled left, unscaled right, raw_result& out) {
    if (right != 0)
      return append_raw(out.bytes, static_cast<double>(left) / static_cast<double>(right));
    out.fault = division_by_zero.reason;
  };
  return with_equal_scales(name, sides, data_type::real, divide, where);
}

expression exact_remainder(const char* name, const exact_operands& sides, const location& where) {
  const data_type type = decimal_for(sides.whole_digits(), sides.scale());
  const auto divide = [type](unscaled left, unscaled right, raw_result& out) {
    if (right != 0) return out.set_decimal(left % right, type);
    out.fault = division_by_zero.reason;
  };
  return with_equal_scales(name, sides, type, divide, where);
}

enum class rounding_way : std::uint8_t { nearest, to_zero, down, up };

/// With so many fewer places.
unscaled without_places(unscaled digits, int count, rounding_way way) {
  if (way == rounding_way::nearest) return add_places(digits, -count).value_or(0);
  const unscaled kept = count > max_decimal_digits ? 0 : digits / power_of_ten(count);
  if (way == rounding_way::to_zero || add_places(kept, count) == digits) return kept;
  return way == rounding_way::down ? kept - (digits < 0 ? 1 : 0) : kept + (digits > 0 ? 1 : 0);
}

/// The result has the places that are asked for, if those are constant and fewer.
void add_decimal_rounding(function_catalog& catalog, const char* name, rounding_way way) {
  catalog.add_generic(
      name, "(DECIMAL)",
      [=](const std::vector<expression>& given,
          const location& where) -> std::optional<expression> {
        const bool has_places = given.size() == 2 && way <= rounding_way::to_zero &&
                                given[1].type() == data_type::bigint;
        if ((given.size() != 1 && !has_places) || !is_decimal(given[0].type())) return std::nullopt;
        const int scale = scale_of(given[0].type());
        const auto within = [scale](std::int64_t places, int least) {
          return static_cast<int>(std::clamp<std::int64_t>(places, least, scale));
        };
        const auto* fixed =
            has_places ? std::get_if<std::int64_t>(given[1].as_constant()) : nullptr;
        const data_type type =
            decimal_for(whole_digits_of(given[0].type()) + 1, !has_places        ? 0
                                                              : fixed != nullptr ? within(*fixed, 0)
                                                                                 : scale);
        const auto round = [=](const raw_arguments& in, raw_result& out) {
          const int places =
              has_places ? within(from_raw<std::int64_t>(in[1]), -2 * max_decimal_digits) : 0;
          out.set_decimal(add_places(without_places(unscaled_of(in[0]), scale - places, way),
                                     scale_of(type) - places),
                          type);
        };
        return make_raw_call(name, given, type, round, where);
      });
}

void add_decimal_sign(function_catalog& catalog, const char* name, unscaled (*change)(unscaled),
                      bool keeps_type = true) {
  catalog.add_generic(name, "(DECIMAL)",
                      [=](const std::vector<expression>& given,
                          const location& where) -> std::optional<expression> {
                        if (given.size() != 1 || !is_decimal(given[0].type())) return std::nullopt;
                        const data_type type = keeps_type ? given[0].type() : data_type::bigint;
                        const auto compute = [=](const raw_arguments& in, raw_result& out) {
                          append_unscaled(out.bytes, change(unscaled_of(in[0])), type);
                        };
                        return make_raw_call(name, given, type, compute, where);
                      });
}

}  // namespace

void add_decimal_functions(function_catalog& catalog) {
  add_exact_operator(catalog, "+", exact_sum_of);
  add_exact_operator(catalog, "-", exact_sum_of);
  add_exact_operator(catalog, "*", exact_product);
  add_exact_operator(catalog, "/", decimal_quotient);
  add_exact_operator(catalog, "%", exact_remainder);
  add_decimal_sign(catalog, "+", [](unscaled digits) { return digits; });
  add_decimal_sign(catalog, "-", [](unscaled digits) { return -digits; });
  add_decimal_sign(catalog, "abs", [](unscaled digits) { return digits < 0 ? -digits : digits; });
  add_decimal_sign(
      catalog, "sign", [](unscaled digits) { return std::clamp<unscaled>(digits, -1, 1); }, false);
  add_decimal_rounding(catalog, "round", rounding_way::nearest);
  add_decimal_rounding(catalog, "truncate", rounding_way::to_zero);
  add_decimal_rounding(catalog, "floor", rounding_way::down);
  add_decimal_rounding(catalog, "ceil", rounding_way::up);
}

}  // namespace cep
