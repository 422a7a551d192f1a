// Copies of a registry whose types are planned through a function of the caller's.
#pragma once

#include <functional>

#include "libcep/flow/registry.hpp"

namespace cep {

/// Each is given the type as it was.
using source_planner = std::function<void(const source_type&, const stage_setup&, graph&)>;
using sink_planner = std::function<stage_plan(const stage_type&, const stage_setup&)>;

/// With no `plan_sink`, the sinks stay as they are.
registry with_sources_planned_by(const registry& types, const source_planner& plan_source,
                                 const sink_planner& plan_sink = {});

/// For such a planner: the settings, and the fallbacks of further specs.
settings with_added(const settings& values, const std::vector<setting_spec>& more);

}  // namespace cep
