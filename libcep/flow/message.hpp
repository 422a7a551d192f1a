// Everything that one actor says to another.
#pragma once

#include <cstdint>
#include <variant>

#include "libcep/data/batch.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

enum class barrier_id : std::uint64_t {};

/// Rows, which cost one credit, and the frontier after them. A frontier alone costs none.
struct rows_signal {
  batch rows;
  position frontier;
};

/// Cuts the stream: what came before it is in the saved state, and what comes after is not.
struct barrier_signal {
  barrier_id id{};
};

/// The stream is complete. Frontiers coalesce, so the final one is repeated here: every reader then
/// sees the same one, whatever the timing.
struct end_signal {
  position frontier;
  timestamp last = start_of_time;
};

/// The run has failed, and the stream stops short.
struct halt_signal {};

using stream_signal = std::variant<rows_signal, barrier_signal, end_signal, halt_signal>;

/// Goes down a channel, in order.
struct delivery {
  channel_id channel{};
  stream_signal signal;
};

/// Goes up a channel: the producer may send that many more batches.
struct credit {
  channel_id channel{};
  std::uint32_t batches = 0;
};

/// Goes up a channel: the reader wants nothing more.
struct cancellation {
  channel_id channel{};
};

enum class pace : std::uint8_t { free, ahead, awaited, held, released };

/// From a merge to a source. A source pauses while it is ahead somewhere and awaited nowhere. It
/// also pauses from `held` to `released`, which come from a stage that a barrier has given a
/// backlog.
struct pace_vote {
  actor_id voter{};
  pace vote = pace::free;
};

using flow_message = std::variant<delivery, credit, cancellation, pace_vote>;

/// Carries messages between actors, in order between any two.
class transport {
 public:
  virtual ~transport() = default;
  virtual void post(actor_id to, flow_message message) = 0;
  /// Sees each batch that the actor emits, before it is shared out.
  virtual void on_emitted(std::size_t /*output*/, const batch& /*rows*/) {}
};

/// Its name in release 0.1.
using postman = transport;

void write_message(encoder& out, const flow_message& message);
flow_message read_message(decoder& in);

}  // namespace cep
