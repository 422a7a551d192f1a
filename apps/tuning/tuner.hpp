// The plan of a search: what is profiled, what is run for real, and what wins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/tuning/benchmark_result.hpp"
#include "apps/tuning/layout.hpp"
#include "apps/tuning/statistics.hpp"
#include "libcep/placement/cost_model.hpp"

namespace cep {

/// Runs the user's topology, as it was given or with a layout, always on the same sample. A call
/// gives nothing if the time runs out first, and throws run_error if the run fails.
class sample_runner {
 public:
  virtual ~sample_runner() = default;

  virtual std::optional<profile> take_profile(const std::optional<layout>& tried) = 0;
  virtual std::optional<benchmark_result> measure(const std::optional<layout>& tried) = 0;
  /// The share of the time budget that has gone.
  virtual double time_used() const = 0;
};

struct tuning_request {
  objective aim;
  hardware target;
  /// If the target is not at hand: the machine that is. The model then chooses, and runs here only
  /// check the output and the model.
  std::optional<hardware> stand_in;
  /// Those that threads can be pinned to.
  std::vector<std::uint32_t> core_numbers;
  /// See search_limits.
  std::size_t effort = 2'000'000;
};

struct candidate {
  /// Nothing for the topology as it was given.
  std::optional<layout> tried;
  profile costs;
  assignment placed;
  prediction predicted;
  /// What the model expects where it is run, and what each run there took, in the same unit.
  double expected_here = 0;
  std::vector<double> measured;
  bool is_finalist = false;
};

struct tuning_outcome {
  /// The first is the topology as it was given.
  std::vector<candidate> candidates;
  std::size_t winner = 0;
  std::string output_hash;
  std::uint64_t output_bytes = 0;
  /// Why some candidates could not be run.
  std::vector<std::string> warnings;
};

/// Throws run_error if there is no time for a profile, or if a placement changes the output.
tuning_outcome tune(sample_runner& samples, const tuning_request& request);

}  // namespace cep
