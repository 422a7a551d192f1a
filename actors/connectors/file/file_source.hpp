// The `file` source: CSV or JSON Lines from a file, a named pipe or standard input.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep {

/// Planning it reads the start of the input, to learn its form and its columns.
source_type file_source_type();

}  // namespace cep
