// The sink of type "file": writes rows to a file, a named pipe or standard output.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep {

/// Its settings are `path`, `format` and `guard_formulas`.
stage_type file_sink_type();

}  // namespace cep
