// Looks for the numbers of instances and the placements that the cost model likes best.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libcep/placement/cost_model.hpp"

namespace cep {

/// Numbers of instances that are worth profiling on this many cores, the likeliest first, given a
/// profile with one of each.
std::vector<std::vector<instance_count>> promising_counts(const profile& undivided,
                                                          std::size_t cores);

struct search_limits {
  /// Anchored actors stay on the hosts that this gives them. It has an entry for each actor.
  std::vector<std::string> home_of;
  /// Whether the threads that it makes spin.
  bool spins = false;
  /// About how many actors and channels it may look at in all.
  std::size_t effort = 2'000'000;
  /// Other seeds blur the costs, as noise does, and so find other good placements. Seed 0 does not.
  std::uint32_t seed = 0;
};

/// By simulated annealing, with a thread for each core at most. The threads of the result are in
/// the order of their first actors, and none is empty.
assignment search_placement(const profile& costs, const hardware& machine, const objective& aim,
                            const search_limits& limits);

}  // namespace cep
