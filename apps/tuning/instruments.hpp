// Wraps the stages of a graph in others that log or throttle them, and reads latencies from the
// logs.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "apps/tuning/benchmark_result.hpp"
#include "apps/tuning/throttle.hpp"
#include "libcep/flow/wiring.hpp"

namespace cep {

/// An actor had handled so many rows in all, at this moment.
struct progress_mark {
  std::uint64_t rows = 0;
  /// In a profiling run, the step's number, or -1 before the first. Otherwise nanoseconds.
  std::int64_t moment = 0;
};

using progress_log = std::deque<progress_mark>;

/// By actor.
using progress_logs = std::map<std::string, progress_log>;

struct instruments {
  /// If set, it is asked for a throttle for each source, and may give none.
  std::function<std::shared_ptr<throttle>(const stage_context&)> throttle_for;
  /// If set, each actor whose rows do not depend on timing logs there what it has handled, and
  /// when by `clock`. An actor has an entry from when its stage is made.
  progress_logs* logs = nullptr;
  std::function<std::int64_t()> clock;
};

/// The graph keeps its shape.
wiring instrumented(const wiring& actors, const instruments& fitted);

struct watched_actor {
  const progress_log* profiled = nullptr;
  const progress_log* measured = nullptr;
};

/// Finds how long rows took, with no clock in the rows. They are let in a step at a time. A
/// profiling run, which lets every step die down before the next, shows how many rows each actor
/// has been given after each step. The engine is deterministic, so in a benchmark run the step is
/// done at the moment when every actor has reached that count.
///
/// `due` has each step's moment. Steps that gave none of these actors a row are left out.
latency_figures latency_of(const std::vector<watched_actor>& actors,
                           const std::vector<std::int64_t>& due);

}  // namespace cep
