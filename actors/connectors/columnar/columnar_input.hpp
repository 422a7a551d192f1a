// Reads Parquet and Arrow files for a file source. All the sources of a process share one
// cep-arrow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "actors/connectors/file/member_reader.hpp"

namespace cep {

/// That of `options.file`, by the settings, its name or its first bytes. It is empty unless the
/// file is columnar.
std::string columnar_format_of_file(const read_options& options);

/// `options.format` is columnar. Throws as schema_sampler::conclude does.
inferred_schema describe_columnar_file(const read_options& options, const location& where);

/// Its offset counts rows, and it decodes only the wanted columns.
std::unique_ptr<member_reader> open_columnar_member(const member_setup& setup,
                                                    const column_mask& wanted);

}  // namespace cep
