// What a coordinator and a node say to each other, besides the messages between their actors. Both
// are of one version, so none of this is a stored format.
#pragma once

#include <cstdint>
#include <string>

#include "actors/coordinator/host.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

enum class node_frame : std::uint8_t {
  // Requests, each answered by `done` or `thrown` with its number. Most are members of `host`.
  meet,
  probe,
  prepare,
  make_sinks,
  abandon,
  stop_at_barrier,
  send_state,
  load,
  start,
  status,
  read_block,
  settle,
  // From the coordinator, with no answer.
  order,
  taps,
  forget_settling,
  // From a node. Most are members of `host_listener`.
  done,
  thrown,
  warning,
  stop_wanted,
  failure,
  saved,
  finished,
  closing_sinks,
  link_lost,
  progress,
  tapped,
};

constexpr bool is_request(node_frame kind) { return kind <= node_frame::settle; }

/// Every frame begins with its kind and a number, which is 0 unless it is a request or an answer.
encoder start_frame(node_frame kind, std::uint64_t number = 0);

/// All but the graph itself, which the node compiles from the serialised topology, and its options.
void write_generation_plan(encoder& out, const generation_plan& plan);
generation_plan read_generation_plan(decoder& in);

/// All but the texts for people.
void write_changes(encoder& out, const reload_plan& changes);
reload_plan read_changes(decoder& in);

void write_host_status(encoder& out, const host_status& status);
host_status read_host_status(decoder& in);

}  // namespace cep
