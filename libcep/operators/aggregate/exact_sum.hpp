// A sum of doubles that rounds only its result, so that numbers can be added and taken away again
// in any order and leave no trace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "libcep/state/encoding.hpp"

namespace cep {

/// Holds up to 2^31 numbers at a time.
class exact_sum {
 public:
  void add(double number) { count(number, 1); }
  void subtract(double number) { count(number, -1); }

  /// Adds all of another's numbers, or with a `sign` of -1 takes them away.
  void combine(const exact_sum& other, int sign);

  void save(encoder& out) const;
  void load(decoder& in);

  std::optional<double> total() const;
  std::optional<double> mean() const;

 private:
  void count(double number, int times);
  std::int64_t& digit(std::size_t place);

  /// The sum in units of the smallest double, in base 2^32 and from `lowest_place_` up, without
  /// carrying.
  std::vector<std::int64_t> digits_;
  std::size_t lowest_place_ = 0;
  std::int64_t numbers_ = 0;
  /// NaN counts as both.
  std::int64_t positive_infinities_ = 0;
  std::int64_t negative_infinities_ = 0;
};

}  // namespace cep
