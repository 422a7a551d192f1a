// Quantiles from a histogram. It holds the values themselves until there are too many different
// ones, and from then on rounds them to 11 significant bits, which moves none by more than 0.05%.
#include <bit>
#include <cmath>
#include <utility>

#include <absl/container/btree_map.h>

#include "libcep/data/format_value.hpp"
#include "libcep/data/row_key.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/state_array.hpp"

namespace cep {
namespace {

constexpr std::size_t most_exact_values = 2048;

double coarsened(double number) {
  constexpr std::uint64_t step = std::uint64_t{1} << 42U;
  if (!std::isnormal(number)) return number;
  const auto bits = std::bit_cast<std::uint64_t>(number);
  const auto nearest = std::bit_cast<double>((bits + step / 2) & ~(step - 1));
  return std::isfinite(nearest) ? nearest : std::bit_cast<double>(bits & ~(step - 1));
}

class quantile {
 public:
  explicit quantile(double fraction) : fraction_(fraction) {}

  void add(double number) {
    count(to_key_word(coarse_ ? coarsened(number) : number), 1);
    if (!coarse_ && counts_.size() > most_exact_values) coarsen();
  }
  /// Leaves the values as the pane has them, so that remove finds them again.
  void merge(const quantile& later) {
    for (const auto& [key, times] : later.counts_) count(key, times);
  }
  void remove(const quantile& oldest) {
    for (const auto& [key, times] : oldest.counts_) count(key, -times);
  }

  /// Interpolates between the two nearest ranks, as SQL's PERCENTILE_CONT does.
  std::optional<double> result() const {
    if (size_ == 0) return std::nullopt;
    const double place = fraction_ * static_cast<double>(size_ - 1);
    const auto rank = static_cast<std::int64_t>(place);
    const double share = place - static_cast<double>(rank);
    const double low = value_at(rank);
    if (share == 0) return low;
    const double high = value_at(rank + 1);
    return std::isfinite(high - low) ? low + (high - low) * share
                                     : low * (1 - share) + high * share;
  }

  void save(encoder& out) const {
    out.write(coarse_);
    out.write_count(counts_.size());
    for (const auto& [key, times] : counts_) out.write(map_entry{key, times});
  }
  void load(decoder& in) {
    coarse_ = in.read<bool>();
    for (const map_entry& entry : in.read_array<map_entry>()) {
      decoder::expect(entry.value > 0);
      count(entry.key, entry.value);
    }
  }

  std::size_t heap_bytes() const { return counts_.size() * 3 * sizeof(std::int64_t); }

 private:
  void count(std::int64_t key, std::int64_t times) {
    const auto entry = counts_.try_emplace(key, 0).first;
    entry->second += times;
    if (entry->second == 0) counts_.erase(entry);
    size_ += times;
    if (key < cursor_) below_cursor_ += times;
  }

  void coarsen() {
    const quantile exact = std::exchange(*this, quantile(fraction_));
    coarse_ = true;
    for (const auto& [key, times] : exact.counts_) {
      count(to_key_word(coarsened(from_key_word(key))), times);
    }
  }

  double value_at(std::int64_t rank) const {
    auto entry = counts_.lower_bound(cursor_);
    while (below_cursor_ > rank) below_cursor_ -= (--entry)->second;
    while (below_cursor_ + entry->second <= rank) below_cursor_ += (entry++)->second;
    cursor_ = entry->first;
    return from_key_word(cursor_);
  }

  double fraction_;
  bool coarse_ = false;
  absl::btree_map<std::int64_t, std::int64_t> counts_;
  std::int64_t size_ = 0;
  /// Where the last result was found. The next is near it, however long a sliding window is.
  mutable std::int64_t cursor_ = 0;
  mutable std::int64_t below_cursor_ = 0;
};

bound_aggregate bind_fraction(const aggregate_request& request, double fraction) {
  expect_no_distinct(request);
  bound_aggregate bound = in_any_order(aggregate_of(data_type::real, quantile(fraction)));
  if (expect_type(request, 0, {data_type::bigint, data_type::real}) == data_type::bigint) {
    bound.widened = {0};
  }
  return bound;
}

bound_aggregate bind_median(const aggregate_request& request) {
  expect_arguments(request, 1);
  return bind_fraction(request, 0.5);
}

bound_aggregate bind_quantile(const aggregate_request& request) {
  expect_arguments(request, 2);
  const value given = request.arguments[1].constant.value_or(value());
  double fraction = -1;
  if (const auto* real = std::get_if<double>(&given)) fraction = *real;
  if (const auto* whole = std::get_if<std::int64_t>(&given)) fraction = static_cast<double>(*whole);
  if (!(fraction >= 0 && fraction <= 1)) {
    throw user_error(
        "the second argument of " + printable(request.name) + " must be a constant from 0 to 1",
        request.arguments[1].where, "the 95th percentile is 0.95");
  }
  bound_aggregate bound = bind_fraction(request, fraction);
  bound.description = " " + format_value(fraction);
  return bound;
}

}  // namespace

void add_quantile_aggregates(aggregate_catalog& catalog) {
  catalog.add("median", bind_median);
  for (const char* name : {"approx_quantile", "approx_percentile"})
    catalog.add(name, bind_quantile);
}

}  // namespace cep
