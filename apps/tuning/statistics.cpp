#include "apps/tuning/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cep {

double percentile(const std::vector<double>& ascending, double share) {
  // Without the allowance, 0.07 of 100 values would be the eighth.
  const double rank = std::ceil(share * static_cast<double>(ascending.size()) - 1e-9);
  return ascending.at(static_cast<std::size_t>(std::max(rank, 1.0)) - 1);
}

sample_summary summarise(std::vector<double> values) {
  if (values.empty()) return {};
  std::sort(values.begin(), values.end());
  const std::size_t count = values.size();
  return {count, (values[(count - 1) / 2] + values[count / 2]) / 2, values.front(), values.back(),
          std::move(values)};
}

bool is_tie(const sample_summary& left, const sample_summary& right) {
  constexpr double least_difference = 0.02;
  constexpr double deviations = 1.96;
  double lead = 0;
  for (const double one : left.values) {
    for (const double other : right.values) lead += one > other ? 0.5 : one < other ? -0.5 : 0;
  }
  const auto pairs = static_cast<double>(left.count * right.count);
  const double deviation =
      std::sqrt(pairs * static_cast<double>(left.count + right.count + 1) / 12);
  return std::abs(lead) <= deviations * deviation ||
         std::abs(left.median - right.median) <=
             least_difference * std::max(left.median, right.median);
}

}  // namespace cep
