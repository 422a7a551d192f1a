// What one benchmark run found.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace cep {

/// In nanoseconds.
struct latency_figures {
  std::uint64_t samples = 0;
  double median = 0;
  double p99 = 0;
  double most = 0;

  auto members() { return std::tie(samples, median, p99, most); }
};

struct thread_load {
  std::string name;
  /// The share of the run's time that it worked.
  double busy = 0;

  auto members() { return std::tie(name, busy); }
};

struct benchmark_result {
  std::uint64_t events = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  std::uint64_t peak_bytes = 0;
  std::string output_hash;
  std::uint64_t output_bytes = 0;
  /// The busiest actor of the busiest thread, and the share of the run's time that it worked.
  std::string bottleneck;
  double bottleneck_busy = 0;
  std::vector<thread_load> threads;
  /// Those other than the host that measures.
  std::uint64_t nodes = 0;
  /// Only for a paced run. Both start when a row is due. The first ends when every actor has
  /// handled it, and the second when the sinks have formatted the results that it completed, if
  /// any.
  latency_figures row_latency;
  latency_figures result_latency;

  double events_per_second() const { return static_cast<double>(events) / seconds; }

  auto members() {
    return std::tie(events, seconds, cpu_seconds, peak_bytes, output_hash, output_bytes, bottleneck,
                    bottleneck_busy, threads, nodes, row_latency, result_latency);
  }
};

}  // namespace cep
