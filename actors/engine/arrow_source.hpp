// The source behind engine::add_arrow_source: a thread pulls record batches from the stream, and
// the stage imports the columns that are read.
#pragma once

#include <string>

#include "cep/input_stream.hpp"
#include "libcep/arrow/c_interface.hpp"
#include "libcep/flow/registry.hpp"

namespace cep {

struct arrow_source {
  /// For this one stream. It is yet to be named.
  source_type type;
  /// See stream_shape_key.
  std::string shape;
};

/// Takes the stream, even if it throws.
arrow_source make_arrow_source(const std::string& name, ArrowArrayStream* stream,
                               const stream_options& options);

}  // namespace cep
