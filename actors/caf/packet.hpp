// The messages that the actors of one thread send at once to those of a thread on another host.
#pragma once

#include <map>

#include "libcep/flow/message.hpp"

namespace cep {

struct addressed_message {
  actor_id from{};
  actor_id to{};
  flow_message message;
};

class packet_writer {
 public:
  explicit packet_writer(const wiring& actors) : actors_(actors) {}

  /// Leaves out the rows that are not selected, and the columns that the receiver does not read.
  void add(encoder& packet, addressed_message sent);

 private:
  const wiring& actors_;
  std::map<channel_id, column_mask> columns_;
};

/// Throws run_error unless it is a message that the one actor could have sent the other.
addressed_message take_from_packet(decoder& packet, const wiring& actors);

}  // namespace cep
