#include "actors/caf/stage_actor.hpp"

#include <chrono>
#include <utility>

namespace cep {
namespace {

using work_atom = caf::atom_constant<caf::atom("work")>;
using dismiss_atom = caf::atom_constant<caf::atom("dismiss")>;

/// An actor that has worked this long lets the others on its thread have a turn.
constexpr std::chrono::microseconds turn_length(20);

}  // namespace

void actor_seat::send(const actor_seat& to, flow_message message) const {
  const auto* granted = std::get_if<credit>(&message);
  if (granted == nullptr || !takes_spare_time) return to.deliver(std::move(message));
  group->in_spare_time([&to, returned = *granted] { to.deliver(returned); });
}

void actor_seat::wake() {
  if (!work_scheduled.exchange(true)) tell(handle, work_atom::value);
}

void actor_seat::deliver(flow_message message) const { group->deliver(handle, std::move(message)); }

void actor_seat::deliver_packet(actor_id from, std::uint64_t number, std::string bytes) const {
  tell(handle, static_cast<std::uint32_t>(from), number, std::move(bytes));
}

void actor_seat::ask(std::function<void(runner&)> task) const {
  tell(handle, task_envelope{std::move(task)});
}

void actor_seat::dismiss() const { tell(handle, dismiss_atom::value); }

caf::behavior stage_actor::make_behavior() {
  return {[this](flow_envelope& arrived) { seat_.logic->receive(std::move(arrived.message)); },
          [this](std::uint32_t from, std::uint64_t number, const std::string& bytes) {
            seat_.open_packet(actor_id{from}, number, bytes);
          },
          [this](const task_envelope& arrived) { arrived.task(*seat_.logic); },
          [this](work_atom) { seat_.work_scheduled = false; }, [this](dismiss_atom) { quit(); }};
}

// Work waits behind the messages that have arrived, so that their frontiers coalesce.
void stage_actor::after_messages() {
  const auto start = std::chrono::steady_clock::now();
  auto now = start;
  while (now - start < turn_length && seat_.logic->step()) now = std::chrono::steady_clock::now();
  seat_.busy += now - start;
  if (now != start) seat_.size->set(seat_.logic->state_bytes() + seat_.logic->waiting_bytes());
  seat_.packets->end_turn(now, now != start);
  if (now - start >= turn_length && !seat_.work_scheduled.exchange(true)) {
    tell_self_later(work_atom::value);
  }
}

}  // namespace cep
