// Windows over a source with `late = "keep"`, whose late rows count while their windows are open.
#pragma once

#include "libcep/plan/bind/grouping.hpp"
#include "libcep/plan/logical/logical_plan.hpp"

namespace cep {

/// As make_windows for a window of time, whose bounds are the last columns. Late rows reach it
/// through the steps that take each row by itself, and no others.
node_ptr make_time_windows(const logical_plan& plan, const node_ptr& input, window_spec window,
                           const engine_options& options);

}  // namespace cep
