// The formats that every program on the engine starts with.
#pragma once

#include "libcep/flow/registry.hpp"

namespace cep {

const format_list& builtin_formats();

/// Each is defined in the folder of its name.
format_type csv_format();
format_type jsonl_format();
format_type table_format();

/// These are in the folder `logs`.
format_type access_log_format();
format_type lines_format();
format_type logfmt_format();
format_type pattern_format();
format_type syslog_format();

}  // namespace cep
