// ema: an exponential moving average, by rows or by a half-life of time.
#include <cmath>
#include <optional>
#include <utility>

#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/user_aggregate.hpp"

namespace cep {
namespace {

/// The first value starts it, and each later one moves it by `alpha` of the way to itself.
struct average_by_rows {
  /// The result is `sum + kept * first`, and had it started from s, it would be `sum + kept * s`.
  double first = 0;
  double sum = 0;
  double kept = 1;
  bool has_rows = false;

  void add(double item, double alpha) { merge({item, alpha * item, 1 - alpha, true}); }

  void merge(const average_by_rows& later) {
    *this = {has_rows ? first : later.first, sum * later.kept + later.sum, kept * later.kept,
             has_rows || later.has_rows};
  }

  std::optional<double> result() const {
    return has_rows ? std::optional(sum + kept * first) : std::nullopt;
  }

  void save(encoder& out) const {
    for (const double part : {first, sum, kept}) out.write(part);
    out.write(has_rows);
  }
  void load(decoder& in) {
    *this = {in.read<double>(), in.read<double>(), in.read<double>(), in.read<bool>()};
  }
};

/// A mean in which a value's weight halves with each half-life of its age.
struct average_by_time {
  double sum = 0;
  double weight = 0;
  timestamp latest = start_of_time;
  duration half_life{0};

  void add(double item, timestamp time, duration half) { merge({item, 1, time, half}); }

  void merge(const average_by_time& other) {
    if (other.weight == 0) return;
    if (weight == 0) return void(*this = other);
    const auto [older, newer] =
        latest <= other.latest ? std::pair(*this, other) : std::pair(other, *this);
    const auto age = static_cast<std::uint64_t>(to_nanos(newer.latest)) -
                     static_cast<std::uint64_t>(to_nanos(older.latest));
    const double kept =
        std::exp2(-static_cast<double>(age) / static_cast<double>(half_life.count()));
    *this = {older.sum * kept + newer.sum, older.weight * kept + newer.weight, newer.latest,
             half_life};
  }

  std::optional<double> result() const {
    return weight > 0 ? std::optional(sum / weight) : std::nullopt;
  }

  void save(encoder& out) const {
    out.write(sum);
    out.write(weight);
    out.write(latest);
    out.write(half_life);
  }
  void load(decoder& in) {
    *this = {in.read<double>(), in.read<double>(), in.read<timestamp>(), in.read<duration>()};
  }
};

bound_aggregate bind_moving_average(const aggregate_request& request) {
  const bool is_by_time = request.arguments.size() == 3;
  const value rate =
      request.arguments.empty() ? value() : request.arguments.back().constant.value_or(value());
  const auto* alpha = std::get_if<double>(&rate);
  const auto* half_life = std::get_if<duration>(&rate);
  if (is_by_time && half_life != nullptr && *half_life > duration(0))
    return make_aggregate<average_by_time>()(request);
  if (!is_by_time &&
      (alpha != nullptr ? *alpha > 0 && *alpha <= 1 : rate == value(std::int64_t{1})))
    return make_aggregate<average_by_rows>()(request);
  throw user_error("ema takes a constant above 0 and at most 1, or a time and a constant half-life",
                   request.where, "write ema(x, 0.1), or ema(x, ts, INTERVAL '5' MINUTE)");
}

}  // namespace

void add_moving_averages(aggregate_catalog& catalog) { catalog.add("ema", bind_moving_average); }

}  // namespace cep
