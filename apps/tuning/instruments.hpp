// Wraps the stages of a graph in others that watch or pace them, and leaves its shape as it is.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "apps/tuning/latency.hpp"
#include "apps/tuning/throttle.hpp"
#include "libcep/flow/wiring.hpp"

namespace cep {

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

wiring instrumented(const wiring& actors, const instruments& fitted);

}  // namespace cep
