#include "libcep/operators/window/open_windows.hpp"

#include "libcep/operators/source/late_filter.hpp"
#include "libcep/operators/window/window_grid.hpp"

namespace cep {

stage_plan plan_open_windows(const open_windows_spec& spec) {
  const std::optional<window_grid> grid = window_grid::of(spec.window, spec.limits);
  const auto earliest = [grid](timestamp watermark) {
    return grid ? grid->first_ending_after(watermark).start : start_of_time;
  };
  stage_plan plan = plan_late_filter(
      spec.window.input, {spec.time_column, earliest, "when its windows had closed", true});
  plan.description = "keep the late rows for a " + describe(spec.window);
  for (field& each : plan.outputs[0].columns) {
    if (each.time && grid) {
      const timestamp lagging = saturating_add(timestamp(each.time->lag), grid->longest());
      each.time->lag = lagging.time_since_epoch();
    } else {
      each.time.reset();
    }
  }
  return plan;
}

}  // namespace cep
