// Learns an input's format, layout and schema from its first lines.
#pragma once

#include <string_view>

#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// The sample is whole lines, or the whole input, with buffer_padding bytes after it. The form has
/// no columns if nothing shows any. Throws user_error if the text does not match what was declared.
inferred_schema infer_schema(std::string_view sample, const read_options& options);

}  // namespace cep
