#include "apps/tuning/stepper.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "libcep/diagnostics/error.hpp"

namespace cep {

void stepper::seat::post(actor_id to, flow_message message) {
  if (const auto* sent = std::get_if<delivery>(&message)) {
    traffic& carried = owner.traffic_[index_of(sent->channel)];
    ++carried.messages;
    const auto* rows = std::get_if<rows_signal>(&sent->signal);
    if (rows != nullptr && !rows->rows.empty()) carried.bytes += rows->rows.memory_bytes();
  } else if (const auto* granted = std::get_if<credit>(&message)) {
    ++owner.traffic_[index_of(granted->channel)].messages;
  }
  owner.seats_[index_of(to)].mail.push_back(std::move(message));
  owner.wake(to);
}

void stepper::seat::on_failed(const std::string& reason) {
  owner.result_.failures.push_back(owner.actors_.at(id).name + ": " + reason);
}

void stepper::seat::on_finished(saved_actor state) {
  --owner.unfinished_;
  const wired_actor& actor = owner.actors_.at(id);
  owner.result_.add(actor.name, actor.incoming.empty(), state.own.report);
}

stepper::stepper(wiring actors, const engine_options& options)
    : actors_(std::move(actors)),
      traffic_(actors_.channels().size()),
      unfinished_(actors_.actors().size()) {
  for (std::size_t i = 0; i < actors_.actors().size(); ++i) {
    seat& added = seats_.emplace_back(*this, static_cast<actor_id>(i));
    const auto note_progress = [&added](std::uint64_t done, std::uint64_t total) {
      added.progress =
          static_cast<double>(done) / static_cast<double>(std::max<std::uint64_t>(total, 1));
    };
    const stage_context services{.options = options,
                                 .warn = [](const std::string&) {},
                                 .wake = [&added] { added.was_woken = true; },
                                 .progress = note_progress,
                                 .stop_run = [] {}};
    auto made = actors_.stage_of(added.id).plan.make(context_for(actors_, added.id, services));
    added.logic =
        std::make_unique<runner>(actors_, added.id, options, added, std::move(made), snapshot());
    wake(added.id);
  }
}

void stepper::wake(actor_id id) {
  if (std::exchange(seats_[index_of(id)].is_queued, true)) return;
  (actors_.at(id).incoming.empty() ? sources_in_line_ : woken_).push_back(id);
}

void stepper::restart_counts() {
  std::fill(traffic_.begin(), traffic_.end(), traffic());
  for (seat& each : seats_) each.busy = {};
}

bool stepper::turn() {
  if (woken_.empty()) {
    for (seat& each : seats_) {
      if (each.was_woken && each.was_woken.exchange(false)) wake(each.id);
    }
  }
  const bool is_source = woken_.empty();
  std::deque<actor_id>& queue = is_source ? sources_in_line_ : woken_;
  if (queue.empty()) return false;
  seat& next = seats_[index_of(queue.front())];
  queue.pop_front();
  next.is_queued = false;

  const auto start = std::chrono::steady_clock::now();
  for (flow_message& message : next.mail) next.logic->receive(std::move(message));
  next.mail.clear();
  if (!is_source) {
    while (next.logic->step()) continue;
  } else if (next.logic->step()) {
    wake(next.id);
  }
  next.busy += std::chrono::steady_clock::now() - start;
  if (!result_.succeeded()) throw run_error(result_.failures.front());
  return true;
}

}  // namespace cep
