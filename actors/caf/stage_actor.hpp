// The one CAF actor that hosts any stage: it hands messages to a runner, and steps it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <caf/allowed_unsafe_message_type.hpp>

#include "actors/caf/grouped_actor.hpp"
#include "actors/caf/packet_outbox.hpp"
#include "actors/coordinator/memory_watch.hpp"
#include "libcep/flow/runner.hpp"

namespace cep {

/// What an actor shares with the generation that it belongs to, which outlives it.
struct actor_seat {
  caf::actor handle;
  thread_group* group = nullptr;
  /// While the actor's thread runs, that thread alone uses these.
  std::unique_ptr<runner> logic;
  duration busy{0};
  std::optional<size_gauge> size;
  /// Hands out what a thread on another host has sent to the actors of this one.
  std::function<void(actor_id from, std::uint64_t number, std::string_view)> open_packet;
  /// That of its thread.
  packet_outbox* packets = nullptr;
  /// Whether other instances can do the work that this one does not ask for.
  bool takes_spare_time = false;

  /// On the actor's thread. One that takes spare time returns its credit only when there is some.
  void send(const actor_seat& to, flow_message message) const;

  std::atomic<bool> work_scheduled = false;

  // Any thread may call the rest.

  /// Has the runner stepped soon.
  void wake();
  void deliver(flow_message message) const;
  /// For an actor on another host. See packet_outbox::sender.
  void deliver_packet(actor_id from, std::uint64_t number, std::string bytes) const;
  /// Has the actor call `task` between two steps.
  void ask(std::function<void(runner&)> task) const;
  /// Ends the actor, leaving the runner as it is.
  void dismiss() const;
};

struct task_envelope {
  std::function<void(runner&)> task;
};

class stage_actor final : public grouped_actor {
 public:
  stage_actor(caf::actor_config& config, thread_group* group, actor_seat* seat,
              const std::function<void(const std::string&)>& on_fault)
      : grouped_actor(config, *group, on_fault), seat_(*seat) {
    seat_.group = group;
  }

  const char* name() const override { return "cep.stage"; }

 private:
  caf::behavior make_behavior() override;
  void after_messages() override;

  actor_seat& seat_;
};

}  // namespace cep

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(cep::task_envelope)
