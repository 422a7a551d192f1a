#include "libcep/operators/source/time_sequence.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "libcep/data/time_format.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::days half_a_year{183};

timestamp new_year(int year) {
  return from_civil({year, 1, 1}).value_or(year < 1970 ? start_of_time : end_of_time);
}

/// 29 February of a common year counts as 1 March.
timestamp moved_to(civil_time shown, int year) {
  shown.year = year;
  if (const auto time = from_civil(shown)) return *time;
  shown.month = 3;
  shown.day = 1;
  return from_civil(shown).value_or(new_year(year));
}

}  // namespace

bool lacks_year(timestamp time) {
  // An offset may have moved it across New Year.
  static const timestamp first = new_year(unknown_year) - 24h;
  static const timestamp last = new_year(unknown_year + 1) + 24h;
  return time >= first && time < last;
}

void time_sequence::begin_years(timestamp yearless, timestamp bound,
                                std::optional<timestamp> floor) {
  const civil_time shown = to_civil(yearless);
  const int year = to_civil(bound).year;
  latest_with_year_ = moved_to(shown, moved_to(shown, year) <= bound ? year : year - 1);
  floor_ = floor.value_or(saturating_add(latest_with_year_, -std::chrono::days(31)));
}

void time_sequence::take_year_from(const time_sequence& other) {
  floor_ = other.floor_;
  latest_with_year_ = other.latest_with_year_;
}

std::optional<timestamp> time_sequence::with_year(timestamp yearless) {
  civil_time shown = to_civil(yearless);
  int year = to_civil(latest_with_year_).year;
  const timestamp same = moved_to(shown, year);
  if (same < floor_ || same < saturating_add(latest_with_year_, -half_a_year)) {
    ++year;
  } else if (same > saturating_add(latest_with_year_, half_a_year) &&
             moved_to(shown, year - 1) >= floor_) {
    --year;
  }
  shown.year = year;
  const auto time = from_civil(shown);
  if (time) latest_with_year_ = *time;
  return time;
}

timestamp time_sequence::choose(timestamp first, timestamp second) const {
  // A row may be so far behind the one before without the clocks having been put back.
  constexpr duration disorder = 10min;
  const duration shift = second - first;
  if (latest_ < first || latest_ > second + 2 * shift) return first;
  // Hourly readings have twice as many rows at that hour.
  const bool is_run_over = std::chrono::abs(step_) >= shift && run_ >= run_before_;
  if (trend_ < -1) {
    return second < latest_ || (second == latest_ && !is_run_over) ? second : first;
  }
  return first + disorder < latest_ || (first == latest_ && is_run_over) ? second : first;
}

void time_sequence::add(timestamp time) {
  if (time != latest_) {
    std::int64_t nanos = 0;
    if (latest_ == start_of_time ||
        __builtin_sub_overflow(to_nanos(time), to_nanos(latest_), &nanos))
      nanos = 0;
    constexpr std::int64_t recent = 16;
    step_ = duration(nanos);
    if (nanos != 0) trend_ = std::clamp(trend_ + (nanos > 0 ? 1 : -1), -recent, recent);
    run_before_ = std::exchange(run_, 0);
    latest_ = time;
  }
  ++run_;
}

}  // namespace cep
