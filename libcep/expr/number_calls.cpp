// Calls a function with NUMBER arguments: in each row as BIGINTs if all are whole, and otherwise as
// DOUBLEs. So a feed whose first values were whole gives what a BIGINT would, until one is not.
#include <algorithm>
#include <cstring>
#include <optional>

#include "libcep/data/dynamic.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/raw_function.hpp"

namespace cep {
namespace {

class number_kernel {
 public:
  number_kernel(scalar_function whole, std::optional<scalar_function> fractional,
                std::vector<data_type> types, data_type result)
      : whole_(std::move(whole)),
        fractional_(std::move(fractional)),
        types_(std::move(types)),
        result_(result) {}

  void operator()(kernel_call& call) {
    has_fraction_.assign(call.count, 0);
    for (std::size_t i = 0; i < types_.size(); ++i) {
      for (std::size_t row = 0; types_[i] == number_type && row < call.count; ++row) {
        const cells& from = call.arguments[i];
        if (!from.is_null(row) && !number_at(from, row).is_whole()) has_fraction_[row] = 1;
      }
    }
    run(whole_, 0, call);
    if (std::ranges::count(has_fraction_, 1) == 0) return;
    if (fractional_) return run(*fractional_, 1, call);
    for (std::size_t row = 0; row < call.count; ++row) {
      if (has_fraction_[row] != 0 && call.nulls[row] == 0)
        call.fail(row, "a number that is not whole");
    }
  }

 private:
  static dynamic_number number_at(const cells& from, std::size_t row) {
    return dynamic_number::read(from.as<std::string_view>()[row]);
  }

  cells converted(const kernel_call& call, std::size_t index, data_type wanted) const {
    const cells& from = call.arguments[index];
    if (types_[index] == wanted) return from;
    auto* words = call.memory->allocate<std::int64_t>(call.count);
    for (std::size_t row = 0; row < call.count; ++row) {
      const auto number = types_[index] == number_type
                              ? number_at(from, row)
                              : dynamic_number::of(from.as<std::int64_t>()[row]);
      words[row] =
          wanted == data_type::real ? std::bit_cast<std::int64_t>(number.real) : number.whole;
    }
    return {words, from.nulls};
  }

  /// For the rows whose has_fraction_ is `side`.
  void run(scalar_function& function, std::uint8_t side, kernel_call& call) {
    auto* arguments = call.memory->allocate<cells>(types_.size());
    for (std::size_t i = 0; i < types_.size(); ++i)
      arguments[i] = converted(call, i, function.parameter_at(i).type);
    const std::size_t width = cell_bytes(function.result);
    kernel_call part{.arguments = {arguments, types_.size()},
                     .count = call.count,
                     .results = std::memset(call.memory->allocate<char>(call.count * width), 0,
                                            call.count * width),
                     .nulls = call.memory->allocate<std::uint8_t>(call.count),
                     .memory = call.memory};
    for (std::size_t row = 0; row < call.count; ++row) {
      part.nulls[row] = has_fraction_[row] != side ? 1 : call.nulls[row];
    }
    run_guarded(function.run, part);
    for (const auto& each : part.failures) call.fail(each.index, each.reason);
    for (std::size_t row = 0; row < call.count; ++row) {
      if (has_fraction_[row] != side) continue;
      if (part.nulls[row] != 0) call.set_null(row);
      store({static_cast<const char*>(part.results) + row * width, width}, function.result, row,
            call);
    }
  }

  void store(std::string_view cell, data_type type, std::size_t row, kernel_call& call) {
    if (type == result_)
      return void(cell.copy(static_cast<char*>(call.results) + row * cell.size(), cell.size()));
    bytes_.clear();
    (type == data_type::real ? dynamic_number::of(from_raw<double>(cell))
                             : dynamic_number::of(from_raw<std::int64_t>(cell)))
        .append_to(bytes_);
    static_cast<std::string_view*>(call.results)[row] = call.memory->keep(bytes_);
  }

  scalar_function whole_;
  std::optional<scalar_function> fractional_;
  std::vector<data_type> types_;
  data_type result_;
  std::vector<std::uint8_t> has_fraction_;
  std::string bytes_;
};

}  // namespace

expression call_on_numbers(std::string name, const scalar_function& whole,
                           const scalar_function* fractional, std::vector<expression> arguments,
                           const location& where) {
  const bool widens = fractional != nullptr && whole.result == data_type::bigint &&
                      fractional->result == data_type::real;
  if (fractional != nullptr && !widens && fractional->result != whole.result) fractional = nullptr;
  scalar_function function{.result = widens ? number_type : whole.result};
  std::vector<data_type> types;
  for (const expression& each : arguments) {
    const auto& parameter = whole.parameter_at(types.size());
    const data_type other =
        fractional != nullptr ? fractional->parameter_at(types.size()).type : parameter.type;
    if (other != parameter.type && other != data_type::real) fractional = nullptr;
    function.parameters.push_back({each.type(), nullptr, parameter.takes_null});
    types.push_back(each.type());
  }
  function.run =
      number_kernel(whole, fractional != nullptr ? std::optional(*fractional) : std::nullopt,
                    std::move(types), function.result);
  return make_call_of(std::move(name), std::move(function), std::move(arguments), where);
}

}  // namespace cep
