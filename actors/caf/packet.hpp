// The messages that the actors of one thread send at once to those of a thread on another host.
#pragma once

#include "libcep/flow/message.hpp"

namespace cep {

struct addressed_message {
  actor_id from{};
  actor_id to{};
  flow_message message;
};

/// Leaves out the rows that are not selected, and the columns that nothing reads.
void add_to_packet(encoder& packet, const wiring& actors, addressed_message sent);

/// Throws run_error unless it is a message that the one actor could have sent the other.
addressed_message take_from_packet(decoder& packet, const wiring& actors);

}  // namespace cep
