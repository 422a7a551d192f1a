#include "libcep/state/stable_hash.hpp"

#include <algorithm>

#include <xxhash.h>

namespace cep {

std::uint64_t detail::hash_of_bytes(std::string_view bytes) {
  return std::max<std::uint64_t>(XXH3_64bits(bytes.data(), bytes.size()), 1);
}

}  // namespace cep
