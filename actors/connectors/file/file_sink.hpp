// The sink of type "file": writes rows to a file, a named pipe or standard output.
#pragma once

#include "libcep/formats/builtin_formats.hpp"

namespace cep {

/// Its settings are `path`, `format` and those of the formats.
stage_type file_sink_type(const format_list& formats = builtin_formats());

}  // namespace cep
