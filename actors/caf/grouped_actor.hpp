// The base of every actor that lives on a thread group. What differs between versions of CAF is
// kept here, in thread_group and in envelope: the scheduling hooks, sending, and the system's
// configuration.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <utility>

#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>

#include "actors/caf/thread_group.hpp"

namespace cep {

/// CAF's own scheduler gets one thread, which sleeps: it only runs CAF's housekeeping.
struct system_config : caf::actor_system_config {
  system_config();
};

/// A thread that makes an actor system, or spawns in one, keeps a hold on its logger, and no other
/// thread could then destroy the system. Call this after either.
void let_go_of_system();

class grouped_actor : public caf::event_based_actor {
 public:
  /// `on_fault` hears of anything that CAF would otherwise answer by ending an actor without a
  /// word.
  grouped_actor(caf::actor_config& config, thread_group& group,
                const std::function<void(const std::string&)>& on_fault);

  using event_based_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* sender_unit) override;
  void launch(caf::execution_unit* sender_unit, bool lazy, bool hide) override;
  resume_result resume(caf::execution_unit* unit, std::size_t max_messages) override;

 protected:
  /// Called after each run of messages, outside any handler, until the actor quits or this throws.
  virtual void after_messages() = 0;

  /// From after_messages: sends itself a message, which it handles once the group's other actors
  /// have had their turn.
  template <class Message>
  void tell_self_later(Message message) {
    enqueue_after_others(
        caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, std::move(message)));
  }

 private:
  void enqueue_after_others(caf::mailbox_element_ptr element);
  void report(const std::exception_ptr& thrown) const;

  thread_group& group_;
  std::function<void(const std::string&)> on_fault_;
  bool has_thrown_ = false;
};

}  // namespace cep
