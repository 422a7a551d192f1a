// All that tuning may change about a topology, and its form as a TOML file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/placement/profile.hpp"
#include "libcep/topology/topology.hpp"

namespace cep {

struct layout_thread {
  thread_seat seat;
  std::optional<std::uint32_t> core;
  std::vector<std::string> actors;

  friend bool operator==(const layout_thread&, const layout_thread&) = default;
};

struct layout {
  std::vector<instance_count> counts;
  std::uint64_t batch_rows = 0;
  std::uint64_t credits = 0;
  /// With none, the default placement applies.
  std::vector<layout_thread> threads;

  friend bool operator==(const layout&, const layout&) = default;
};

layout layout_of(const profile& costs, const assignment& placed);

/// The topology with its own threads emptied, and the layout's as its last ones.
topology with_layout(topology written, const layout& chosen);

struct layout_comments {
  std::vector<std::string> heading;
  /// For the topology's last threads.
  std::vector<std::string> threads;
};

/// A file that extends the topology's own, and sets all that they do not: what flags and a layout
/// have changed. Its paths start from `folder`, where it is to be; with none, they are absolute.
std::string changes_as_toml(const topology& changed, const registry& types,
                            const std::optional<std::string>& folder,
                            const layout_comments& comments);

}  // namespace cep
