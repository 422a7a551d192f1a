// Measures and profiles topologies, each time in a process of its own.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "actors/cluster/cluster.hpp"
#include "apps/tuning/benchmark_result.hpp"
#include "apps/tuning/child_process.hpp"
#include "apps/tuning/profiling_run.hpp"

namespace cep {

struct profiled_sample {
  profile costs;
  std::vector<source_cut> sample;

  auto members() { return std::tie(costs, sample); }
};

/// Whether no source is on a node, where it could be neither paced nor cut short.
bool reads_here(const compiled_topology& compiled);

/// Takes topologies as for_benchmarks gives them. The process must have no other thread. A member
/// gives nothing if the watcher ends it, and throws what compiling and running do.
class benchmark_runner {
 public:
  benchmark_runner(const registry& types, compile_options options, cluster_options nodes = {},
                   const std::optional<std::string>& replayed = {});

  /// In this process, and with no node, to find mistakes before any time is spent.
  compiled_topology check(const topology& written,
                          const std::function<void(const diagnostic&)>& warn = {}) const;

  /// A benchmark run. With a rate it is paced, by what a profiling run finds first.
  std::optional<benchmark_result> measure(const topology& written, const benchmark_plan& plan,
                                          const child_watcher& watch) const;

  std::optional<profiled_sample> take_profile(const topology& written, const benchmark_plan& plan,
                                              const child_watcher& watch) const;

 private:
  benchmark_result run_here(const topology& written, const benchmark_plan& plan,
                            const progress_sink& progress) const;
  benchmark_result run_paced(const topology& written, const benchmark_plan& plan) const;
  benchmark_result run_fitted(const topology& written, const instruments& fitted,
                              const progress_sink& progress) const;

  registry types_;
  compile_options options_;
  cluster_options nodes_;
  bool is_replay_;
};

}  // namespace cep
