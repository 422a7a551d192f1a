// All that a node needs in order to compile the same graph as the coordinator, with no file of its
// own. A stage's plan holds code, so it is the topology that travels and not the graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "libcep/flow/wiring.hpp"
#include "libcep/topology/document_copies.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/source_memory.hpp"
#include "libcep/topology/topology.hpp"

namespace cep {

struct serialised_topology {
  topology written;
  document_copies documents;
  inferred_schemas inferred;
  /// The coordinator's, since the default numbers of instances follow from it.
  std::size_t cores = 1;
};

/// Throws user_error if the topology holds a query that a program has built.
std::string encode_serialised_topology(const serialised_topology& plan);
/// Throws run_error if the bytes are damaged.
serialised_topology decode_serialised_topology(std::string_view bytes);

/// The same types, for a compile on this node, or on the coordinator if `node` is empty. Sources
/// and sinks that are placed elsewhere need nothing of this host, such as a secret. The topology
/// must outlive the result.
registry for_host(const registry& types, const topology& written, const std::string& node);

/// Differs between two graphs whose actors could not work together.
std::uint64_t fingerprint(const wiring& actors);

}  // namespace cep
