// A file sink that rolls or partitions, or whose files are columnar. Where its files are cut
// depends on the rows alone.
#pragma once

#include <vector>

#include "libcep/formats/format_choice.hpp"

namespace cep {

std::vector<setting_spec> series_settings();
/// Whether a file sink has any of them.
bool asks_for_series(const settings& values);

/// Throws user_error.
stage_plan plan_series_sink(const stage_setup& setup, const output_format& format);

}  // namespace cep
