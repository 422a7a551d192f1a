// The step before a window that counts late rows while it is open: see source/late_filter.hpp.
#pragma once

#include <cstddef>

#include "libcep/operators/window/window.hpp"

namespace cep {

struct open_windows_spec {
  /// Any shape but a row window.
  window_spec window;
  std::size_t time_column = 0;
  engine_options limits;
};

/// Drops the late rows whose windows have all closed, and appends each row's own time.
///
/// A late row is placed at the watermark, so the window that follows puts it in all that are open.
/// That is right unless windows slide: those that start after its own time must then be filtered
/// out. A session decides for itself, by window_spec::own_time.
stage_plan plan_open_windows(const open_windows_spec& spec);

}  // namespace cep
