// Predicts how fast a profiled topology runs when its actors are placed in a given way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "libcep/placement/profile.hpp"

namespace cep {

enum class tuning_goal : std::uint8_t { throughput, latency };

/// What a channel costs, in nanoseconds, besides the work of the actors at its ends.
struct link_cost {
  /// At each end.
  double per_message = 0;
  double per_byte = 0;
  /// From sending a message until its receiver's thread could take it, if it is awake.
  double delay = 0;
};

struct hardware {
  /// Of each host.
  std::size_t cores = 1;
  /// The hosts' names as nodes. The first is empty: it starts the run.
  std::vector<std::string> hosts{""};
  /// The hosts are processes on one machine, and have its cores between them.
  bool share_cores = false;

  link_cost within_thread{.per_message = 150};
  link_cost between_threads{.per_message = 700, .per_byte = 0.04, .delay = 1'000};
  link_cost between_hosts{.per_message = 3'000, .per_byte = 0.6, .delay = 100'000};
  /// What one host's network takes for a byte in each direction: 10 Gbit/s.
  double network_per_byte = 0.8;
  double wake_delay = 30'000;
};

struct objective {
  tuning_goal goal = tuning_goal::throughput;
  /// For latency: the events that come in a second.
  double rate = 0;
};

struct prediction {
  /// For throughput, the time for each event. For latency, that from a row's arrival until it has
  /// been handled.
  double nanos = 0;
  /// Each thread's work for each event.
  std::vector<double> loads;
};

prediction predict(const profile& costs, const assignment& placed, const hardware& machine,
                   const objective& aim);

}  // namespace cep
