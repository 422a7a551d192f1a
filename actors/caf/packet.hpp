// A message between two actors as it crosses from one host to another.
#pragma once

#include <string>
#include <string_view>

#include "libcep/flow/message.hpp"

namespace cep {

/// Leaves out the rows that are not selected, and the columns that nothing reads.
std::string pack_packet(const wiring& actors, flow_message message);

/// Throws run_error unless it is a message that the one actor could have sent the other.
flow_message unpack_packet(const wiring& actors, actor_id from, actor_id to,
                           std::string_view bytes);

}  // namespace cep
