// sum and avg of the types that are not plain. They are exact, so the order of rows cannot matter.
#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/exact_sum.hpp"
#include "libcep/operators/aggregate/state_array.hpp"
#include "libcep/operators/aggregate/value_counts.hpp"

namespace cep {
namespace {

/// A DECIMAL, or a NUMBER, or their mean.
struct raw_total {
  void append_to(column_builder& out) const {
    bytes.empty() ? out.append_null() : out.append_raw(bytes);
  }

  std::string bytes;
};

/// 192 bits, so that only a result can overflow.
class decimal_sum {
 public:
  decimal_sum(int scale, bool is_mean) : scale_(scale), is_mean_(is_mean) {}

  void count(std::string_view raw, int sign) {
    const unscaled digits = sign * unscaled_of(raw);
    accumulate(static_cast<__uint128_t>(digits), digits < 0 ? -1 : 0);
    count_ += sign;
  }
  void add(cell item) { count(item.values->raw(item.row), 1); }
  void merge(const decimal_sum& later) {
    accumulate(later.low_, later.high_);
    count_ += later.count_;
  }
  void remove(const decimal_sum& oldest) {
    accumulate(0 - oldest.low_, -oldest.high_ - (oldest.low_ != 0 ? 1 : 0));
    count_ -= oldest.count_;
  }

  raw_total result() const {
    raw_total total;
    if (count_ == 0) return total;
    const auto sum = static_cast<unscaled>(low_);
    const bool is_narrow = high_ == (sum < 0 ? -1 : 0);
    if (is_mean_) {
      const double all = is_narrow
                             ? static_cast<double>(sum)
                             : static_cast<double>(high_) * 0x1p128 + static_cast<double>(low_);
      append_raw(total.bytes,
                 all / (static_cast<double>(count_) * static_cast<double>(power_of_ten(scale_))));
    } else if (is_narrow && fits_decimal(sum, type())) {
      append_unscaled(total.bytes, sum, type());
    } else {
      throw run_error("overflow: the sum does not fit in 38 digits; sum a DOUBLE instead");
    }
    return total;
  }

  data_type type() const {
    return is_mean_ ? data_type::real : decimal_type(max_decimal_digits, scale_);
  }

  void save(encoder& out) const {
    out.write(low_);
    out.write(high_);
    out.write(count_);
  }
  void load(decoder& in) {
    low_ = in.read<__uint128_t>();
    high_ = in.read<std::int64_t>();
    count_ = in.read<std::int64_t>();
  }

 private:
  void accumulate(__uint128_t low, std::int64_t high) {
    high_ += high + (__builtin_add_overflow(low_, low, &low_) ? 1 : 0);
  }

  __uint128_t low_ = 0;
  std::int64_t high_ = 0;
  std::int64_t count_ = 0;
  int scale_;
  bool is_mean_;
};

/// Whole numbers are added up apart from the others, so that they stay exact.
class number_sum {
 public:
  explicit number_sum(bool is_mean) : is_mean_(is_mean) {}

  void count(std::string_view raw, int sign) {
    const auto number = dynamic_number::read(raw);
    if (number.is_whole()) {
      wholes_ += sign * unscaled{number.whole};
    } else {
      sign > 0 ? others_.add(number.real) : others_.subtract(number.real);
    }
    count_ += sign;
  }
  void add(std::string_view raw) { count(raw, 1); }
  void merge(const number_sum& later) { combine(later, 1); }
  void remove(const number_sum& oldest) { combine(oldest, -1); }

  raw_total result() const {
    raw_total total;
    if (count_ == 0) return total;
    const auto others = others_.total();
    const double sum = static_cast<double>(wholes_) + others.value_or(0);
    const auto narrow = static_cast<std::int64_t>(wholes_);
    if (is_mean_) {
      append_raw(total.bytes, sum / static_cast<double>(count_));
    } else {
      (!others && narrow == wholes_ ? dynamic_number::of(narrow) : dynamic_number::of(sum))
          .append_to(total.bytes);
    }
    return total;
  }

  data_type type() const { return is_mean_ ? data_type::real : number_type; }

  void save(encoder& out) const {
    out.write(wholes_);
    out.write(count_);
    others_.save(out);
  }
  void load(decoder& in) {
    wholes_ = in.read<unscaled>();
    count_ = in.read<std::int64_t>();
    others_.load(in);
  }

 private:
  void combine(const number_sum& other, int sign) {
    wholes_ += sign * other.wholes_;
    count_ += sign * other.count_;
    others_.combine(other.others_, sign);
  }

  unscaled wholes_ = 0;
  std::int64_t count_ = 0;
  exact_sum others_;
  bool is_mean_;
};

template <class Sum>
class distinct_sum {
 public:
  explicit distinct_sum(Sum empty) : sum_(std::move(empty)) {}

  void add(cell item) { count(item.values->raw(item.row), 1); }
  void merge(const distinct_sum& later) {
    for (const auto& [raw, times] : later.counts_) count(raw, times);
  }
  void remove(const distinct_sum& oldest) {
    for (const auto& [raw, times] : oldest.counts_) count(raw, -times);
  }
  raw_total result() const { return sum_.result(); }

  void save(encoder& out) const { counts_.save(out); }
  void load(decoder& in) { value_counts::load(in, std::bind_front(&distinct_sum::count, this)); }
  std::size_t heap_bytes() const { return counts_.heap_bytes(); }

 private:
  void count(std::string_view raw, std::int64_t times) {
    const std::int64_t now = counts_.count(raw, times);
    if (now == 0 || now == times) sum_.count(raw, now == 0 ? -1 : 1);
  }

  value_counts counts_;
  Sum sum_;
};

template <class Sum>
bound_aggregate summing(const Sum& empty, bool is_distinct) {
  return in_any_order(is_distinct ? aggregate_of(empty.type(), distinct_sum<Sum>(empty))
                                  : aggregate_of(empty.type(), empty));
}

}  // namespace

bound_aggregate extended_sum(const aggregate_request& request, bool mean) {
  const data_type type = request.arguments[0].type;
  if (is_decimal(type)) return summing(decimal_sum(scale_of(type), mean), request.distinct);
  if (type != number_type) expect_type(request, 0, {data_type::bigint, data_type::real});
  return summing(number_sum(mean), request.distinct);
}

}  // namespace cep
