// Columns and batches as bytes. Only selected rows and present columns are written.
#pragma once

#include "libcep/data/batch.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

void write_column(encoder& out, const column& values);
column read_column(decoder& in);
/// Throws as a decoder does unless the arrays make up a column of that type.
column checked_column(data_type type, const shared_span<char>& bytes,
                      const shared_span<std::uint32_t>& offsets, const validity_bitmap& validity);

void write_batch(encoder& out, const batch& rows);
batch read_batch(decoder& in);

void write_schema(encoder& out, const schema& columns);
schema read_schema(decoder& in);

}  // namespace cep
