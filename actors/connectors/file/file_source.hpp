// The `file` source: any format from a file, a named pipe or standard input.
#pragma once

#include "libcep/formats/builtin_formats.hpp"

namespace cep {

/// Planning it reads the start of the input, to learn its layout and its columns.
source_type file_source_type(const format_list& formats = builtin_formats());

}  // namespace cep
