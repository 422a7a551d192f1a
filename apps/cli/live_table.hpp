// The format `live`: the table that changes add up to, drawn again in place as they come.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep::cli {

format_type live_table_format();

}  // namespace cep::cli
