// Tells whether an input still holds what was read of it.
#pragma once

#include <cstdint>
#include <string_view>

#include <isa-l/crc64.h>

namespace cep {

/// The digest of a text followed by `more`, from that of the text, however the whole is cut. That
/// of no text is 0. It is CRC-64/XZ, and part of the stored format.
inline std::uint64_t extend_digest(std::uint64_t digest, std::string_view more) {
  return crc64_ecma_refl(digest, reinterpret_cast<const unsigned char*>(more.data()), more.size());
}

}  // namespace cep
