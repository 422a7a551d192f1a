// Reads gzip and zstd, which are known by their first bytes and not by a file's name.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "libcep/formats/byte_source.hpp"

namespace cep {

/// The source's bytes, decompressed if they are compressed. Members or frames that follow one
/// another are joined. Reading fails for a known container that is not supported, such as zip.
std::unique_ptr<byte_source> decompressed(std::unique_ptr<byte_source> source);

inline constexpr std::size_t magic_bytes = 8;

/// Whether an input that has these first magic_bytes is in any container, supported or not.
bool is_compressed(std::string_view start);

}  // namespace cep
