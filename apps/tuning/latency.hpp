// Finds how long each row took, with no clock in the rows. Rows are let in a step at a time. A
// profiling run, which lets every step die down before the next, shows how many rows each actor has
// been given after each step. The engine is deterministic, so in a real run the step is done at the
// moment when every actor has reached that count.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "apps/tuning/benchmark_result.hpp"

namespace cep {

/// An actor had handled so many rows in all, at this moment.
struct progress_mark {
  std::uint64_t rows = 0;
  /// In a profiling run, the step's number, or -1 before the first. In a real run, nanoseconds.
  std::int64_t moment = 0;
};

using progress_log = std::deque<progress_mark>;

struct watched_actor {
  const progress_log* profiled = nullptr;
  const progress_log* real = nullptr;
};

/// `due` has each step's moment. Steps that gave none of these actors a row are left out.
latency_figures latency_of(const std::vector<watched_actor>& actors,
                           const std::vector<std::int64_t>& due);

}  // namespace cep
