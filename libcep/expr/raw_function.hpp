// Makes functions over types that a lambda's signature cannot name, such as DECIMAL(10, 2) or an
// ARRAY. They are made for the arguments of one call, and see each value as a column holds it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/decimal.hpp"
#include "libcep/expr/expression.hpp"
#include "libcep/expr/kernel.hpp"

namespace cep {

/// It starts as no bytes, and not NULL.
struct raw_result {
  std::string bytes;
  bool is_null = false;
  /// Why the row is rejected.
  const char* fault = nullptr;

  void set(raw_value item) {
    is_null = !item;
    if (item) bytes = *item;
  }

  /// Nothing, or too many digits, is an overflow.
  void set_decimal(std::optional<unscaled> digits, data_type type) {
    if (digits && fits_decimal(*digits, type)) return append_unscaled(bytes, *digits, type);
    fault = "overflow";
  }
};

/// The arguments of one row. One that is NULL has no bytes.
struct raw_arguments {
  std::span<const raw_value> all;

  std::string_view operator[](std::size_t index) const { return all[index].value_or(""); }
};

using raw_kernel = std::function<void(const raw_arguments&, raw_result&)>;

scalar_function make_raw_function(std::vector<scalar_function::parameter> parameters,
                                  data_type result, raw_kernel compute);

/// A NULL among the first `strict` arguments makes the result NULL.
expression make_raw_call(std::string name, std::vector<expression> arguments, data_type result,
                         raw_kernel compute, const location& where, std::size_t strict = SIZE_MAX);

/// A call of a function that takes the arguments as they are.
expression make_call_of(std::string name, scalar_function function,
                        std::vector<expression> arguments, const location& where);

/// Runs a kernel to the end, failing each row at which it throws.
void run_guarded(const kernel& run, kernel_call& call);

}  // namespace cep
