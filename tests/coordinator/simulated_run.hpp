// Drives the coordinator through one run, in an order that a seed decides, with simulated hosts, a
// simulated store and a simulated clock.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cep::test {

/// How often each thing happened, such as "reload accepted".
using occurrences = std::map<std::string, std::uint64_t>;

/// Throws std::logic_error, with the run's history, at the first promise that is broken.
void simulate_coordinator(std::uint64_t seed, occurrences& seen);

}  // namespace cep::test
