// Arrow's C data and stream interfaces, and batches to and from them. No Arrow library is needed.
// To push and subscribe, see engine::add_arrow_source, engine::subscribe_arrow and
// input_stream::push_arrow.
#pragma once

#include "libcep/arrow/arrow_export.hpp"
#include "libcep/arrow/arrow_import.hpp"
