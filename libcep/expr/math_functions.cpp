// Arithmetic on numbers, times and intervals, and the mathematical functions.
#include <cmath>
#include <numbers>

#include "libcep/expr/builtin.hpp"
#include "libcep/expr/checked_math.hpp"

namespace cep {
namespace {

using std::int64_t;

constexpr rejection undefined{"no real result"};

fallible<int64_t> divide(int64_t dividend, int64_t divisor) {
  if (divisor == 0) return division_by_zero;
  return divisor == -1 ? checked_subtract(0, dividend) : dividend / divisor;
}

fallible<int64_t> remainder_of(int64_t dividend, int64_t divisor) {
  if (divisor == 0) return division_by_zero;
  return divisor == -1 ? 0 : dividend % divisor;
}

fallible<double> divide_reals(double dividend, double divisor) {
  if (divisor == 0) return division_by_zero;
  return dividend / divisor;
}

fallible<int64_t> scale(int64_t nanos, double factor) {
  return checked_integer(std::round(static_cast<double>(nanos) * factor));
}

/// Rounds half away from zero, or else towards zero, at a decimal place. It goes by the shortest
/// digits: those have reached a boundary if the number has reached the double nearest to it.
template <bool Nearest>
double round_real(double number, int64_t places) {
  const double unit = std::pow(10.0, std::abs(static_cast<double>(places)));
  if (!std::isfinite(number)) return number;
  if (places < 0 && !std::isfinite(unit)) return 0.0;
  const auto at = [&](double steps) { return places < 0 ? steps * unit : steps / unit; };
  const double size = std::abs(number);
  double steps = std::floor(places < 0 ? size / unit : size * unit);
  if (!(steps < 0x1p52)) return number;
  steps += at(steps + 1) <= size ? 1 : at(steps) > size ? -1 : 0;
  if (Nearest && at(steps) < size && at(steps + 0.5) <= size) steps += 1;
  return std::copysign(at(steps), number);
}

template <bool Nearest>
fallible<int64_t> round_integer(int64_t number, int64_t places) {
  constexpr int64_t half_of_widest_unit = 5'000'000'000'000'000'000;
  if (places < -18) {
    const bool rounds_up = number >= half_of_widest_unit || number <= -half_of_widest_unit;
    return Nearest && places == -19 && rounds_up ? fallible<int64_t>(overflow) : 0;
  }
  int64_t unit = 1;
  for (; places < 0; ++places) unit *= 10;
  const int64_t rest = number % unit;
  if (!Nearest || 2 * std::abs(rest) < unit) return number - rest;
  return checked_add(number - rest, number < 0 ? -unit : unit);
}

/// A function that fails, where the C library's would give NaN for a number.
scalar_function real_function(double (*compute)(double)) {
  return make_function([compute](double number) -> fallible<double> {
    const double result = compute(number);
    if (std::isnan(result) && !std::isnan(number)) return undefined;
    return result;
  });
}

scalar_function real_function(double (*compute)(double, double)) {
  return make_function([compute](double left, double right) -> fallible<double> {
    const double result = compute(left, right);
    if (std::isnan(result) && !std::isnan(left) && !std::isnan(right)) return undefined;
    return result;
  });
}

/// The logarithm of zero is undefined too, and not minus infinity.
double positive(double number) { return number > 0 ? number : std::nan(""); }

/// The same kernel for other types that are held as integers.
scalar_function retyped(scalar_function function, std::initializer_list<data_type> parameters,
                        data_type result) {
  function.parameters.clear();
  for (const data_type type : parameters) function.parameters.push_back({type});
  function.result = result;
  return function;
}

void add_arithmetic(function_catalog& catalog) {
  using enum data_type;
  const auto plus = make_function([](int64_t a, int64_t b) { return checked_add(a, b); });
  catalog.add("+", plus);
  catalog.add("+", make_function([](double a, double b) { return a + b; }));
  catalog.add("+", retyped(plus, {timestamp, interval}, timestamp));
  catalog.add("+", retyped(plus, {interval, timestamp}, timestamp));
  catalog.add("+", retyped(plus, {interval, interval}, interval));

  const auto minus = make_function([](int64_t a, int64_t b) { return checked_subtract(a, b); });
  catalog.add("-", minus);
  catalog.add("-", make_function([](double a, double b) { return a - b; }));
  catalog.add("-", retyped(minus, {timestamp, interval}, timestamp));
  catalog.add("-", retyped(minus, {timestamp, timestamp}, interval));
  catalog.add("-", retyped(minus, {interval, interval}, interval));

  const auto times = make_function([](int64_t a, int64_t b) { return checked_multiply(a, b); });
  catalog.add("*", times);
  catalog.add("*", make_function([](double a, double b) { return a * b; }));
  catalog.add("*", retyped(times, {interval, bigint}, interval));
  catalog.add("*", retyped(times, {bigint, interval}, interval));
  catalog.add("*", retyped(make_function(scale), {interval, real}, interval));
  catalog.add("*", retyped(make_function([](double a, int64_t b) { return scale(b, a); }),
                           {real, interval}, interval));

  const auto quotient = make_function([](int64_t a, int64_t b) { return divide(a, b); });
  catalog.add("/", quotient);
  catalog.add("/", make_function([](double a, double b) { return divide_reals(a, b); }));
  catalog.add("/", retyped(quotient, {interval, bigint}, interval));
  catalog.add("/", retyped(make_function([](int64_t a, double b) -> fallible<int64_t> {
                             if (b == 0) return division_by_zero;
                             return checked_integer(std::round(static_cast<double>(a) / b));
                           }),
                           {interval, real}, interval));
  catalog.add("/", make_function([](duration a, duration b) {
                return divide_reals(static_cast<double>(a.count()), static_cast<double>(b.count()));
              }));

  const auto modulo = make_function([](int64_t a, int64_t b) { return remainder_of(a, b); });
  catalog.add("%", modulo);
  catalog.add("%", make_function([](double a, double b) -> fallible<double> {
                if (b == 0) return division_by_zero;
                return std::fmod(a, b);
              }));
  catalog.add("%", retyped(modulo, {interval, interval}, interval));
  catalog.add_alias("mod", "%");
}

void add_signs(function_catalog& catalog) {
  using enum data_type;
  const auto same = make_function([](int64_t a) { return a; });
  const auto negative = make_function([](int64_t a) { return checked_subtract(0, a); });
  const auto size = make_function([](int64_t a) { return a < 0 ? checked_subtract(0, a) : a; });
  for (const data_type type : {bigint, interval}) {
    catalog.add("+", retyped(same, {type}, type));
    catalog.add("-", retyped(negative, {type}, type));
    catalog.add("abs", retyped(size, {type}, type));
  }
  catalog.add("+", make_function([](double a) { return a; }));
  catalog.add("-", make_function([](double a) { return -a; }));
  catalog.add("abs", make_function([](double a) { return std::abs(a); }));
  catalog.add("sign", make_function([](int64_t a) { return a < 0 ? -1 : a > 0 ? 1 : 0; }));
  catalog.add("sign", real_function([](double a) { return a < 0 ? -1 : a > 0 ? 1 : a; }));
  for (const char* name : {"floor", "ceil", "round", "truncate"}) catalog.add(name, same);
}

void add_rounding(function_catalog& catalog) {
  catalog.add("floor", real_function(std::floor));
  catalog.add("ceil", real_function(std::ceil));
  catalog.add("round", real_function(std::round));
  catalog.add("round", make_function(round_integer<true>));
  catalog.add("round", make_function(round_real<true>));
  catalog.add("truncate", real_function(std::trunc));
  catalog.add("truncate", make_function(round_integer<false>));
  catalog.add("truncate", make_function(round_real<false>));
  catalog.add_alias("trunc", "truncate");
}

void add_real_functions(function_catalog& catalog) {
  using std::numbers::pi;
  catalog.add("sqrt", real_function(std::sqrt));
  catalog.add("cbrt", real_function(std::cbrt));
  catalog.add("exp", real_function(std::exp));
  catalog.add("power", real_function([](double base, double exponent) {
                return base == 0 && exponent < 0 ? std::nan("") : std::pow(base, exponent);
              }));
  catalog.add_alias("pow", "power");
  catalog.add("hypot", real_function([](double x, double y) { return std::hypot(x, y); }));
  catalog.add("ln", real_function([](double x) { return std::log(positive(x)); }));
  catalog.add("log", real_function([](double x) { return std::log(positive(x)); }));
  catalog.add("log", real_function([](double base, double x) {
                return std::log2(positive(x)) / std::log2(positive(base == 1 ? 0 : base));
              }));
  catalog.add("log2", real_function([](double x) { return std::log2(positive(x)); }));
  catalog.add("log10", real_function([](double x) { return std::log10(positive(x)); }));
  catalog.add("sin", real_function(std::sin));
  catalog.add("cos", real_function(std::cos));
  catalog.add("tan", real_function(std::tan));
  catalog.add("cot", make_function([](double x) { return divide_reals(1, std::tan(x)); }));
  catalog.add("asin", real_function(std::asin));
  catalog.add("acos", real_function(std::acos));
  catalog.add("atan", real_function(std::atan));
  catalog.add("atan2", real_function(std::atan2));
  catalog.add("sinh", real_function(std::sinh));
  catalog.add("cosh", real_function(std::cosh));
  catalog.add("tanh", real_function(std::tanh));
  catalog.add("degrees", real_function([](double x) { return x * (180 / pi); }));
  catalog.add("radians", real_function([](double x) { return x * (pi / 180); }));
  catalog.add("pi", make_function([] { return pi; }));
  catalog.add("e", make_function([] { return std::numbers::e; }));
  catalog.add("isnan", make_function([](double x) { return std::isnan(x); }));
  catalog.add("isfinite", make_function([](double x) { return std::isfinite(x); }));
}

}  // namespace

void add_math_functions(function_catalog& catalog) {
  add_arithmetic(catalog);
  add_signs(catalog);
  add_rounding(catalog);
  add_real_functions(catalog);
  catalog.add("bitand", make_function([](int64_t a, int64_t b) { return a & b; }));
  catalog.add("bitor", make_function([](int64_t a, int64_t b) { return a | b; }));
  catalog.add("bitxor", make_function([](int64_t a, int64_t b) { return a ^ b; }));
}

}  // namespace cep
