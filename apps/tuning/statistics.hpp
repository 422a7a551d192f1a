// Sums up repeated measurements, and tells a difference from noise.
#pragma once

#include <cstddef>
#include <vector>

namespace cep {

/// The least value that `share` of the values are at or below. They ascend, and there is one.
double percentile(const std::vector<double>& ascending, double share);

struct sample_summary {
  std::size_t count = 0;
  double median = 0;
  double least = 0;
  double most = 0;
  std::vector<double> values;

  /// Half the range, as a share of the median.
  double spread() const { return median > 0 ? (most - least) / 2 / median : 0; }
};

sample_summary summarise(std::vector<double> values);

/// Whether the two cannot be told apart: their medians are within 2%, or the Mann-Whitney test
/// finds no difference at about the 5% level, as it never does with two values each.
bool is_tie(const sample_summary& left, const sample_summary& right);

}  // namespace cep
