// Runs a topology on the calling thread, to learn what a benchmark run cannot tell: what each actor
// costs on its own, and which input each of its rows waits for.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "apps/tuning/instruments.hpp"
#include "libcep/flow/run_result.hpp"
#include "libcep/placement/profile.hpp"
#include "libcep/topology/compile.hpp"

namespace cep {

/// Where a sample of one source ends.
struct source_cut {
  std::string source;
  std::uint64_t bytes = whole_input;

  auto members() { return std::tie(source, bytes); }
};

std::uint64_t cut_of(const std::vector<source_cut>& sample, const std::string& source);

struct benchmark_plan {
  /// A source that is not listed is read whole.
  std::vector<source_cut> sample;
  /// Rows a second, for all sources together; 0 is as fast as they are taken.
  double rate = 0;
  /// If not 0, a profiling run ends its inputs when it has worked so long, or has let in the rows
  /// that are due in so long.
  duration length{0};
};

struct profiling_result {
  profile costs;
  /// What it read.
  std::vector<source_cut> sample;

  /// With a rate: each step's time in nanoseconds, each paced source's part in the steps, and the
  /// steps at which each actor got rows.
  std::vector<std::int64_t> due;
  std::map<std::string, std::vector<timed_release>> releases;
  progress_logs logs;
  /// How long the rows took that come before the first step: look-up tables, and the start of a
  /// long input.
  duration lead_in{0};
};

/// Throws run_error if the run fails.
profiling_result run_profiled(const compiled_topology& compiled, const benchmark_plan& plan);

std::uint64_t events_in(const run_result& result);

}  // namespace cep
