// The byte form of what a source learned from the start of its input. See stage_setup::learn.
#pragma once

#include "libcep/formats/type_evidence.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// Its warnings are left out, since they were given when it was found.
void write_inferred_schema(encoder& out, const inferred_schema& form);
inferred_schema read_inferred_schema(decoder& in);

}  // namespace cep
