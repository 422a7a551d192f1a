// What a host says when it has dialled a node and passed its TLS proxy, and what the node answers.
// This much is plain text that every version can read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "actors/cluster/tls_proxy.hpp"
#include "actors/coordinator/host.hpp"

namespace cep {

struct greeting {
  /// Drawn at random each time that a coordinator gathers its nodes.
  std::uint64_t run = 0;
  host_id from{};
  host_id to{};
  duration timeout{0};
};

inline constexpr std::string_view welcome_answer = "welcome";
inline constexpr std::string_view busy_answer = "busy";

/// The answer to a greeting that cannot be read.
std::string version_answer();

/// Nothing if it is from another version.
std::optional<greeting> read_greeting(const std::string& text);

/// Dials the node, and gives the link if it is welcome. Throws dial_error.
std::unique_ptr<host_link> greet(tls_proxy& own, const peer_address& address,
                                 const std::string& node, const greeting& said);

}  // namespace cep
