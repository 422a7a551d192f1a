#include <cmath>
#include <optional>

#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/integer_sum.hpp"
#include "libcep/operators/aggregate/state_array.hpp"

namespace cep {
namespace {

struct row_count {
  std::int64_t count = 0;

  void add() { ++count; }
  void merge(const row_count& later) { count += later.count; }
  void remove(const row_count& oldest) { count -= oldest.count; }
  std::int64_t result() const { return count; }
  void save(encoder& out) const { out.write(count); }
  void load(decoder& in) { count = in.read<std::int64_t>(); }
};

template <auto Result>
struct integer_result : integer_sum {
  auto result() const {
    const integer_sum& sum = *this;
    return (sum.*Result)();
  }
};

/// Carries the rounding error of each addition along (Knuth's two-sum), so that a long sum is as
/// good as one in twice the precision.
class real_sum {
 public:
  explicit real_sum(bool mean) : mean_(mean) {}

  void add(double number) {
    accumulate(number);
    ++count_;
  }
  void merge(const real_sum& later) {
    accumulate(later.sum_);
    error_ += later.error_;
    count_ += later.count_;
  }

  std::optional<double> result() const {
    if (count_ == 0) return std::nullopt;
    const double total = std::isfinite(error_) ? sum_ + error_ : sum_;
    return mean_ ? total / static_cast<double>(count_) : total;
  }

  void save(encoder& out) const {
    out.write(sum_);
    out.write(error_);
    out.write(count_);
  }
  void load(decoder& in) {
    sum_ = in.read<double>();
    error_ = in.read<double>();
    count_ = in.read<std::int64_t>();
  }

 private:
  void accumulate(double number) {
    const double sum = sum_ + number;
    const double taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (number - taken);
    sum_ = sum;
  }

  double sum_ = 0;
  double error_ = 0;
  std::int64_t count_ = 0;
  bool mean_;
};

struct spread_kind {
  bool of_sample;
  bool root;
};

double distance(double to, double from) { return to - from; }
double distance(std::int64_t to, std::int64_t from) {
  std::int64_t difference = 0;
  if (!__builtin_sub_overflow(to, from, &difference)) return static_cast<double>(difference);
  return static_cast<double>(to) - static_cast<double>(from);
}

/// Welford's update and Chan's merge. Values are measured from the first, so that integers beyond
/// 2^53 that lie close together lose no digits.
template <class Number>
class spread {
 public:
  explicit spread(spread_kind kind) : kind_(kind) {}

  void add(Number number) {
    if (count_ == 0) origin_ = number;
    const double offset = distance(number, origin_);
    const double step = offset - mean_;
    count_ += 1;
    mean_ += step / count_;
    squares_ += step * (offset - mean_);
  }

  void merge(const spread& later) {
    if (later.count_ == 0) return;
    if (count_ == 0) {
      *this = later;
      return;
    }
    const double step = distance(later.origin_, origin_) + (later.mean_ - mean_);
    const double share = later.count_ / (count_ + later.count_);
    squares_ += later.squares_ + step * step * count_ * share;
    mean_ += step * share;
    count_ += later.count_;
  }

  std::optional<double> result() const {
    const double freedom = count_ - (kind_.of_sample ? 1 : 0);
    if (freedom <= 0) return std::nullopt;
    return kind_.root ? std::sqrt(squares_ / freedom) : squares_ / freedom;
  }

  void save(encoder& out) const {
    out.write(origin_);
    for (const double part : {count_, mean_, squares_}) out.write(part);
  }
  void load(decoder& in) {
    origin_ = in.read<Number>();
    for (double* part : {&count_, &mean_, &squares_}) *part = in.read<double>();
  }

 private:
  Number origin_ = 0;
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
  spread_kind kind_;
};

bound_aggregate bind_count(const aggregate_request& request) {
  if (request.distinct || !request.arguments.empty()) expect_arguments(request, 1);
  if (request.distinct) return count_distinct(expect_ordered(request, 0));
  return in_any_order(aggregate_of<row_count>(data_type::bigint));
}

bound_aggregate bind_distinct_sum(const aggregate_request& request, bool mean) {
  return sum_distinct(expect_type(request, 0, {data_type::bigint, data_type::real}), mean);
}

bound_aggregate bind_sum(const aggregate_request& request) {
  expect_arguments(request, 1);
  if (!is_plain(request.arguments[0].type)) return extended_sum(request, false);
  if (request.distinct) return bind_distinct_sum(request, false);
  const data_type type =
      expect_type(request, 0, {data_type::bigint, data_type::real, data_type::interval});
  if (type == data_type::real) return aggregate_of(type, real_sum(false));
  return in_any_order(aggregate_of<integer_result<&integer_sum::total>>(type));
}

bound_aggregate bind_avg(const aggregate_request& request) {
  expect_arguments(request, 1);
  if (!is_plain(request.arguments[0].type)) return extended_sum(request, true);
  if (request.distinct) return bind_distinct_sum(request, true);
  const data_type type = expect_type(
      request, 0, {data_type::bigint, data_type::real, data_type::timestamp, data_type::interval});
  if (type == data_type::real) return aggregate_of(type, real_sum(true));
  if (type != data_type::bigint)
    return in_any_order(aggregate_of<integer_result<&integer_sum::whole_mean>>(type));
  return in_any_order(aggregate_of<integer_result<&integer_sum::mean>>(data_type::real));
}

aggregate_catalog::binder spread_binder(spread_kind kind) {
  return [kind](const aggregate_request& request) {
    expect_arguments(request, 1);
    expect_no_distinct(request);
    return expect_type(request, 0, {data_type::bigint, data_type::real}) == data_type::real
               ? aggregate_of(data_type::real, spread<double>(kind))
               : aggregate_of(data_type::real, spread<std::int64_t>(kind));
  };
}

}  // namespace

void add_sum_aggregates(aggregate_catalog& catalog) {
  catalog.add_for_any_type("count", bind_count);
  catalog.add_for_any_type("sum", bind_sum);
  catalog.add_for_any_type("avg", bind_avg);
  catalog.add("var_pop", spread_binder({.of_sample = false, .root = false}));
  catalog.add("stddev_pop", spread_binder({.of_sample = false, .root = true}));
  for (const char* name : {"variance", "var_samp"}) {
    catalog.add(name, spread_binder({.of_sample = true, .root = false}));
  }
  for (const char* name : {"stddev", "stddev_samp"}) {
    catalog.add(name, spread_binder({.of_sample = true, .root = true}));
  }
}

}  // namespace cep
