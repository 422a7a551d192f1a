#include "libcep/expr/raw_function.hpp"

#include <cstring>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/function_failure.hpp"

namespace cep {
namespace {

struct row_by_row_kernel {
  void operator()(kernel_call& call) {
    values.resize(widths.size());
    for (; call.current < call.count; ++call.current) {
      const std::size_t row = call.current;
      if (call.nulls[row] != 0) continue;
      for (std::size_t i = 0; i < widths.size(); ++i)
        values[i] = read(call.arguments[i], widths[i], row);
      result.bytes.clear();
      result.is_null = false;
      result.fault = nullptr;
      compute({values}, result);
      if (result.fault != nullptr) {
        call.fail(row, result.fault);
      } else if (result.is_null) {
        call.set_null(row);
      } else if (has_offsets(type)) {
        static_cast<std::string_view*>(call.results)[row] = call.memory->keep(result.bytes);
      } else {
        result.bytes.copy(static_cast<char*>(call.results) + row * cell_bytes(type),
                          cell_bytes(type));
      }
    }
  }

  static raw_value read(const cells& from, std::size_t width, std::size_t row) {
    if (from.is_null(row)) return std::nullopt;
    if (width == sizeof(std::string_view)) return from.as<std::string_view>()[row];
    return std::string_view(from.as<char>() + row * width, width);
  }

  raw_kernel compute;
  data_type type;
  std::vector<std::size_t> widths;
  std::vector<raw_value> values;
  raw_result result;
};

}  // namespace

scalar_function make_raw_function(std::vector<scalar_function::parameter> parameters,
                                  data_type result, raw_kernel compute) {
  row_by_row_kernel run{std::move(compute), result};
  for (const auto& each : parameters) run.widths.push_back(cell_bytes(each.type));
  return {std::move(parameters), result, std::move(run)};
}

expression make_raw_call(std::string name, std::vector<expression> arguments, data_type result,
                         raw_kernel compute, const location& where, std::size_t strict) {
  std::vector<scalar_function::parameter> parameters;
  parameters.reserve(arguments.size());
  for (const expression& each : arguments) {
    parameters.push_back({each.type(), nullptr, parameters.size() >= strict});
  }
  return make_call_of(std::move(name),
                      make_raw_function(std::move(parameters), result, std::move(compute)),
                      std::move(arguments), where);
}

expression make_call_of(std::string name, scalar_function function,
                        std::vector<expression> arguments, const location& where) {
  const data_type result = function.result;
  return finish_node({expression_kind::call, result, std::move(name), std::move(arguments),
                      std::make_shared<const scalar_function>(std::move(function))},
                     where);
}

void run_guarded(const kernel& run, kernel_call& call) {
  for (; call.current < call.count; ++call.current) {
    try {
      return run(call);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const function_failure&) {
      throw;
    } catch (const user_error& error) {
      call.fail(call.current, error.problems().front().message);
    } catch (const std::exception& error) {
      call.fail(call.current, printable(error.what(), 200));
    } catch (...) {
      call.fail(call.current, "an exception");
    }
  }
}

}  // namespace cep
