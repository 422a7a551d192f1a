// Compresses text with gzip or zstd, a whole frame at a time. Frames that follow each other in a
// file are read as one stream.
#pragma once

#include <span>
#include <string_view>

#include "libcep/data/buffer.hpp"

namespace cep {

/// The frame's bytes depend on the text and the library's version alone.
using compressor = buffer<char> (*)(std::span<const char> text);

buffer<char> gzip_frame(std::span<const char> text);
buffer<char> zstd_frame(std::span<const char> text);

/// What the ending of a file's name asks for, in any letter case; null if it is not .gz or .zst.
compressor compressor_for(std::string_view path);
/// The path without such an ending.
std::string_view uncompressed_name(std::string_view path);

}  // namespace cep
