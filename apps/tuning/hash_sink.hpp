// The sink type "hash": it formats rows as any sink does, and keeps only a hash of the bytes.
#pragma once

#include <cstdint>
#include <string>

#include "libcep/flow/registry.hpp"
#include "libcep/flow/run_result.hpp"

namespace cep {

/// It gives the hash in a note of its report, which reaches the user from any host.
sink_connector hash_sink_type();

struct output_digest {
  std::string hash;
  std::uint64_t bytes = 0;
};

/// With one such sink, the XXH3 hash of its bytes, in hexadecimal. With several, that of their
/// hashes in the order of their names.
output_digest digest_of(const run_result& result);

}  // namespace cep
