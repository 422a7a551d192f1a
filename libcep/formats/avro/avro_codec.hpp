// Compresses the blocks of an Avro container.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/buffer.hpp"

namespace cep {

inline std::vector<std::string> avro_codecs() { return {"null", "deflate", "snappy", "zstandard"}; }

/// The codec is one of those.
std::string pack_avro_block(std::string_view codec, std::string_view records);

/// Appends as much as can be had, up to about `limit` bytes, and says what kept it from the end;
/// nothing if that was reached.
std::string unpack_avro_block(std::string_view codec, std::string_view packed, std::size_t limit,
                              buffer<char>& out);

}  // namespace cep
