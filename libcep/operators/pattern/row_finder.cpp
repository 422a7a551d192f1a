#include "libcep/operators/pattern/row_finder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cep::recognition {

row_number row_finder::first_uncovered(const conditions& defined, const key_wait& wait,
                                       row_place covered, row_number end) {
  extend(defined, *covered.rows, end);
  const auto stop_at = [&](std::span<const row_number> listed) {
    const auto next = std::ranges::upper_bound(listed, covered.row);
    if (next != listed.end()) end = std::min(end, *next);
  };
  if (const auto keyed = by_key_.find(wait.key); keyed != by_key_.end()) stop_at(keyed->second);
  stop_at(without_traits_);
  for (unsigned tests = wait.tests; tests != 0; tests &= tests - 1) {
    stop_at(changes_[static_cast<std::size_t>(std::countr_zero(tests))]);
  }
  return end;
}

void row_finder::extend(const conditions& defined, row_store& rows, row_number end) {
  // To begin again once half the rows have been dropped costs no more than listing those did.
  if (2 * (rows.first() - first_) > end_ - first_) {
    *this = {};
    first_ = end_ = rows.first();
  }
  for (; end_ < end; ++end_) {
    const std::optional<row_traits> traits = defined.traits_of(rows.at(end_));
    if (!traits) {
      without_traits_.push_back(end_);
      continue;
    }
    by_key_[traits->key].push_back(end_);
    const unsigned before = std::exchange(last_passed_, traits->passed);
    for (unsigned changed = before ^ last_passed_; changed != 0; changed &= changed - 1) {
      changes_[static_cast<std::size_t>(std::countr_zero(changed))].push_back(end_);
    }
  }
}

std::size_t row_finder::memory_bytes() const {
  return sizeof(*this) + by_key_.capacity() * sizeof(decltype(by_key_)::value_type) +
         (end_ - first_) * sizeof(row_number);
}

}  // namespace cep::recognition
