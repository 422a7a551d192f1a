// The exact sum of integers. It is wider than any sum can grow, so whether a result overflows
// depends on the rows alone, and not on the order in which they were added up.
#pragma once

#include <cstdint>
#include <optional>

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class integer_sum {
 public:
  void add(std::int64_t number) {
    sum_ += number;
    ++count_;
  }
  void subtract(std::int64_t number) {
    sum_ -= number;
    --count_;
  }
  void merge(const integer_sum& later) {
    sum_ += later.sum_;
    count_ += later.count_;
  }
  void remove(const integer_sum& oldest) {
    sum_ -= oldest.sum_;
    count_ -= oldest.count_;
  }

  std::optional<std::int64_t> total() const {
    if (count_ == 0) return std::nullopt;
    if (sum_ != static_cast<std::int64_t>(sum_)) refuse_overflow();
    return static_cast<std::int64_t>(sum_);
  }

  std::optional<double> mean() const {
    if (count_ == 0) return std::nullopt;
    // Converting from 128 bits is a slow call, and rarely needed.
    const auto narrow = static_cast<std::int64_t>(sum_);
    return (sum_ == narrow ? static_cast<double>(narrow) : static_cast<double>(sum_)) /
           static_cast<double>(count_);
  }

  /// Rounded toward zero.
  std::optional<std::int64_t> whole_mean() const {
    if (count_ == 0) return std::nullopt;
    return static_cast<std::int64_t>(sum_ / count_);
  }

  void save(encoder& out) const {
    out.write(static_cast<__int128_t>(sum_));
    out.write(count_);
  }
  void load(decoder& in) {
    sum_ = in.read<__int128_t>();
    count_ = in.read<std::int64_t>();
  }

 private:
  [[noreturn, gnu::noinline]] static void refuse_overflow() {
    throw run_error("integer overflow: the sum does not fit in 64 bits; sum a DOUBLE instead");
  }

  /// Aligned as usual, it would leave a quarter of each state empty.
  using packed_sum [[gnu::aligned(alignof(std::int64_t))]] = __int128_t;

  packed_sum sum_ = 0;
  std::int64_t count_ = 0;
};

static_assert(sizeof(integer_sum) == 3 * sizeof(std::int64_t));

}  // namespace cep
