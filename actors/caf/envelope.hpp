// How a message gets into an actor's mailbox.
#pragma once

#include <utility>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>

#include "libcep/flow/message.hpp"

namespace cep {

struct flow_envelope {
  flow_message message;
};

/// Sends a message with no sender, from any thread.
template <class... Parts>
void tell(const caf::actor& receiver, Parts... message) {
  receiver->eq_impl(caf::make_message_id(), nullptr, nullptr, std::move(message)...);
}

}  // namespace cep

// Within a process, batches are shared and not serialised.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(cep::flow_envelope)
