// count_if, any_value, mode, approx_count_distinct, and the aggregates of two variables.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include <xxhash.h>

#include "libcep/data/nested.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/user_aggregate.hpp"
#include "libcep/operators/aggregate/value_counts.hpp"

namespace cep {
namespace {

struct true_count {
  std::int64_t count = 0;

  void add(bool truth) { count += truth ? 1 : 0; }
  void merge(const true_count& later) { count += later.count; }
  void remove(const true_count& oldest) { count -= oldest.count; }
  std::int64_t result() const { return count; }
  void save(encoder& out) const { out.write(count); }
  void load(decoder& in) { count = in.read<std::int64_t>(); }
};

/// Bytes that are equal and ordered as the values are.
std::string comparable_bytes(cell item) {
  std::string bytes;
  append_item(bytes, item.values->type(), item.values->raw(item.row));
  return bytes;
}

/// Of several that are as common, the lowest.
class commonest {
 public:
  explicit commonest(data_type type) : list_type_(array_type(type)) {}

  void add(cell item) { counts_.count(comparable_bytes(item), 1); }
  void merge(const commonest& later) {
    for (const auto& [item, times] : later.counts_) counts_.count(item, times);
  }
  void remove(const commonest& oldest) {
    for (const auto& [item, times] : oldest.counts_) counts_.count(item, -times);
  }

  const commonest& result() const { return *this; }
  void append_to(column_builder& out) const {
    const auto best = std::max_element(
        counts_.begin(), counts_.end(),
        [](const auto& one, const auto& other) { return one.second < other.second; });
    if (best == counts_.end()) return out.append_null();
    out.append_raw(item_reader(list_type_, best->first).next().value_or(""));
  }

  void save(encoder& out) const { counts_.save(out); }
  void load(decoder& in) {
    value_counts::load(in, std::bind_front(&value_counts::count, &counts_));
  }
  std::size_t heap_bytes() const { return counts_.heap_bytes(); }

 private:
  data_type list_type_;
  value_counts counts_;
};

/// Holds the hashes themselves while they take less room than HyperLogLog's registers. Its standard
/// error is then 1.04 / sqrt(registers), or 1.6%.
class distinct_estimate {
 public:
  void add(cell item) {
    const std::string bytes = comparable_bytes(item);
    insert(XXH3_64bits(bytes.data(), bytes.size()));
  }

  void merge(const distinct_estimate& later) {
    for (const std::uint64_t hash : later.hashes_) insert(hash);
    if (later.ranks_.empty()) return;
    use_registers();
    for (std::size_t i = 0; i < registers; ++i) ranks_[i] = std::max(ranks_[i], later.ranks_[i]);
  }

  /// Ertl's estimator (2017), which needs no table of corrections.
  std::int64_t result() const {
    if (ranks_.empty()) return std::ssize(hashes_);
    constexpr auto count = static_cast<double>(registers);
    std::array<double, 64> with_rank{};
    for (const std::uint8_t rank : ranks_) with_rank[rank % with_rank.size()] += 1;
    double sum = 0;
    for (std::size_t rank = with_rank.size() - 1; rank > 0; --rank)
      sum = (sum + with_rank[rank]) / 2;
    double power = with_rank[0] / count;
    sum += count * power;
    for (int step = 0; step < 32; ++step) sum += count * std::ldexp(power *= power, step);
    return std::llround(count * count / (2 * std::numbers::ln2 * sum));
  }

  void save(encoder& out) const {
    out.write_array<std::uint64_t>(hashes_);
    out.write_array<std::uint8_t>(ranks_);
  }
  void load(decoder& in) {
    hashes_ = in.read_array<std::uint64_t>();
    ranks_ = in.read_array<std::uint8_t>();
    decoder::expect(ranks_.empty() || ranks_.size() == registers);
  }
  std::size_t heap_bytes() const { return hashes_.size() * sizeof(std::uint64_t) + ranks_.size(); }

 private:
  static constexpr unsigned index_bits = 12;
  static constexpr std::size_t registers = std::size_t{1} << index_bits;

  void insert(std::uint64_t hash) {
    if (!ranks_.empty()) {
      std::uint8_t& rank = ranks_[hash % registers];
      rank =
          std::max(rank, static_cast<std::uint8_t>(std::countl_zero(hash | (registers - 1)) + 1));
    } else if (const auto place = std::ranges::lower_bound(hashes_, hash);
               place == hashes_.end() || *place != hash) {
      hashes_.insert(place, hash);
      if (heap_bytes() > registers) use_registers();
    }
  }

  void use_registers() {
    ranks_.resize(registers);
    for (const std::uint64_t hash : std::exchange(hashes_, {})) insert(hash);
  }

  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint8_t> ranks_;
};

/// Welford's update and Chan's merge, for y and x.
struct moments {
  double count = 0;
  double mean_y = 0;
  double mean_x = 0;
  double yy = 0;
  double xx = 0;
  double xy = 0;
};

class two_variables {
 public:
  /// It is asked only of some rows, and gives NaN for NULL.
  using formula = double (*)(const moments&);

  explicit two_variables(formula of) : of_(of) {}

  void add(double y, double x) { take({1, y, x}); }
  void merge(const two_variables& later) {
    if (later.all_.count > 0) take(later.all_);
  }
  std::optional<double> result() const {
    const double found = all_.count > 0 ? of_(all_) : std::nan("");
    const bool has_nan = std::isnan(all_.mean_x + all_.mean_y);
    return std::isnan(found) && !has_nan ? std::nullopt : std::optional(found);
  }

  void save(encoder& out) const {
    for (const double part : {all_.count, all_.mean_y, all_.mean_x, all_.yy, all_.xx, all_.xy})
      out.write(part);
  }
  void load(decoder& in) {
    for (double* part : {&all_.count, &all_.mean_y, &all_.mean_x, &all_.yy, &all_.xx, &all_.xy})
      *part = in.read<double>();
  }

 private:
  void take(const moments& more) {
    const double dy = more.mean_y - all_.mean_y;
    const double dx = more.mean_x - all_.mean_x;
    const double share = more.count / (all_.count + more.count);
    const double weight = all_.count * share;
    all_ = {all_.count + more.count,
            all_.mean_y + dy * share,
            all_.mean_x + dx * share,
            all_.yy + more.yy + dy * dy * weight,
            all_.xx + more.xx + dx * dx * weight,
            all_.xy + more.xy + dx * dy * weight};
  }

  moments all_;
  formula of_;
};

double quotient_or_nan(double dividend, double divisor) {
  return divisor == 0 ? std::nan("") : dividend / divisor;
}

}  // namespace

void add_everyday_aggregates(aggregate_catalog& catalog) {
  catalog.add("count_if", [](const aggregate_request& request) {
    return in_any_order(make_aggregate<true_count>()(request));
  });
  catalog.add_for_any_type("any_value", first_value_of);
  catalog.add_for_any_type("mode", [](const aggregate_request& request) {
    expect_arguments(request, 1);
    expect_no_distinct(request);
    const data_type type = expect_ordered(request, 0);
    return in_any_order(aggregate_of(type, commonest(type)));
  });
  catalog.add_for_any_type("approx_count_distinct", [](const aggregate_request& request) {
    expect_arguments(request, 1);
    expect_ordered(request, 0);
    return aggregate_of<distinct_estimate>(data_type::bigint);
  });
  const auto add = [&](const char* name, two_variables::formula of) {
    catalog.add(name, make_aggregate(two_variables(of)));
  };
  add("covar_pop", [](const moments& all) { return all.xy / all.count; });
  add("covar_samp", [](const moments& all) { return quotient_or_nan(all.xy, all.count - 1); });
  add("corr", [](const moments& all) {
    return std::clamp(quotient_or_nan(all.xy, std::sqrt(all.xx * all.yy)), -1.0, 1.0);
  });
  add("regr_slope", [](const moments& all) { return quotient_or_nan(all.xy, all.xx); });
  add("regr_r2", [](const moments& all) {
    return all.xx != 0 && all.yy == 0 ? 1 : quotient_or_nan(all.xy * all.xy, all.xx * all.yy);
  });
  add("regr_intercept",
      [](const moments& all) { return all.mean_y - all.mean_x * quotient_or_nan(all.xy, all.xx); });
}

}  // namespace cep
