#include "libcep/topology/wrapped_types.hpp"

#include <utility>

namespace cep {

registry with_sources_planned_by(const registry& types, const source_planner& plan_source,
                                 const sink_planner& plan_sink) {
  registry wrapped;
  for (const format_type& each : types.formats()) wrapped.add_format(each);
  for (const auto& each : types.stages()) wrapped.add_stage(each.second);
  for (const auto& each : types.sinks()) {
    stage_type type = each.second;
    if (plan_sink) type.plan = std::bind_front(plan_sink, each.second);
    wrapped.add_sink(std::move(type));
  }
  for (const auto& each : types.sources()) {
    source_type type = each.second;
    type.add = std::bind_front(plan_source, each.second);
    wrapped.add_source(std::move(type));
  }
  return wrapped;
}

settings with_added(const settings& values, const std::vector<setting_spec>& more) {
  std::vector<setting_spec> specs = values.specs();
  specs.insert(specs.end(), more.begin(), more.end());
  settings all(specs, values.where());
  for (const setting_spec& spec : values.specs()) {
    if (values.was_set(spec.name))
      all.set(spec.name, *values.find(spec.name), values.where(spec.name));
  }
  return all;
}

}  // namespace cep
