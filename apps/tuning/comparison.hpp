// Judges the benchmark runs of several placements side by side.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/tuning/benchmark_result.hpp"
#include "apps/tuning/statistics.hpp"

namespace cep {

struct measured_placement {
  std::string name;
  /// Neither is empty. The second is of the same work on one thread.
  std::vector<benchmark_result> runs;
  std::vector<benchmark_result> one_thread_runs;
  std::optional<benchmark_result> paced;
};

/// How a placement's speed stands among those with the same output.
enum class standing : std::uint8_t { alone, fastest, tie, slower };

std::string_view to_string(standing place);

struct compared_placement {
  std::string name;
  sample_summary events_per_second;
  /// Against one thread.
  double speedup = 0;
  standing place = standing::alone;
  /// The run of median speed, with the median CPU time and the highest memory of all.
  benchmark_result typical;
  /// With no samples if it was not measured.
  latency_figures row_latency;
  latency_figures result_latency;
  bool hash_agrees = true;
};

struct comparison {
  std::vector<compared_placement> placements;
  /// Rows a second in the paced benchmark runs; 0 if there were none.
  double paced_rate = 0;
  /// One for each hash that differs from one that it should equal.
  std::vector<std::string> failures;

  /// Only the sinks can be timed across hosts, so with any node all are shown by their results.
  bool shows_result_latency() const;
  const latency_figures& latency_shown(const compared_placement& placement) const {
    return shows_result_latency() ? placement.result_latency : placement.row_latency;
  }
};

/// A placement's runs must all have the hash of one thread's; unless `mixed`, so must all the
/// placements have one hash.
comparison compare(const std::vector<measured_placement>& measured, double paced_rate, bool mixed);

}  // namespace cep
