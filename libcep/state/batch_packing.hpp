// A batch as it crosses a link. Each run of numbers is sent as distances from its least, in as few
// bytes as hold them. Nothing is stored in this form.
#pragma once

#include "libcep/data/batch.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// Only selected rows and present columns are written.
void pack_batch(encoder& out, const batch& rows);
batch unpack_batch(decoder& in);

}  // namespace cep
