#include "actors/caf/generation.hpp"

#include <algorithm>
#include <utility>

#include <caf/actor_system.hpp>

#include "actors/caf/packet.hpp"
#include "actors/coordinator/cores.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

template <class Change>
void generation::announce(Change change) {
  const std::lock_guard lock(mutex_);
  change();
  changed_.notify_all();
}

void generation::member::post(actor_id to, flow_message message) {
  const member& receiver = owner.members_[index_of(to)];
  if (receiver.home == home) return seat.send(receiver.seat, std::move(message));
  seat.packets->add(receiver.first_of_thread, {id, to, std::move(message)});
}

void generation::member::send_packet(actor_id to, std::uint64_t number, std::string bytes) const {
  const actor_seat& receiver = owner.members_[index_of(to)].seat;
  // A generation may be dismissed before it has met the other hosts' actors.
  if (receiver.handle) receiver.deliver_packet(id, number, std::move(bytes));
}

void generation::member::open_packet(actor_id from, std::uint64_t number, std::string_view bytes) {
  const host_id sender = owner.members_.at(index_of(from)).home;
  std::uint64_t& expected = packets_opened[from];
  if (number != expected) return owner.services_.listener.on_link_lost(home, sender);
  ++expected;
  for (decoder packet(bytes); !packet.at_end();) {
    addressed_message arrived = take_from_packet(packet, owner.actors_);
    const member& receiver = owner.members_[index_of(arrived.to)];
    decoder::expect(receiver.first_of_thread == id);
    receiver.seat.deliver(std::move(arrived.message));
  }
}

void generation::member::on_emitted(std::size_t output, const batch& rows) {
  owner.services_.taps.show(owner.actors_,
                            {owner.actors_.at(id).stage, static_cast<std::uint32_t>(output)}, rows);
}

/// Less is quicker to write whole than to sync in a file of its own.
std::optional<std::size_t> generation::member::least_logged_bytes() const {
  return std::size_t{128} << 10U;
}

void generation::member::on_saved(barrier_id /*barrier*/, saved_actor state) {
  if (keeps_entries) {
    const std::lock_guard lock(owner.mutex_);
    if (!owner.halted_) owner.kept_entries_[id] = std::exchange(state.own.entries, {});
  }
  for (std::size_t i = 0; i < state.own.logs.size(); ++i) {
    state_log& log = state.own.logs[i];
    if (log.has_grown) log.blocks = owner.block_requests_->source_for(seat, i);
  }
  owner.services_.listener.on_saved(owner.plan_.id, id, std::move(state));
}

void generation::member::on_failed(const std::string& reason) { fail(reason, false); }

/// The failure is told first, or a checkpoint could take a halted source for one that has ended.
void generation::member::fail(const std::string& reason, bool is_fault) {
  owner.services_.listener.on_failure(owner.actors_.at(id).name + ": " + reason, is_fault);
  owner.give({order_kind::halt});
}

void generation::member::on_finished(saved_actor state) {
  // A sink that a reload has removed has no other way to make the run fail.
  if (const std::string& failure = state.own.report.failure;
      owner.services_.on_finished && !failure.empty()) {
    owner.services_.listener.on_failure(owner.actors_.at(id).name + ": " + failure, false);
  }
  owner.announce([&] { --owner.unfinished_; });
  if (owner.services_.on_finished) return owner.services_.on_finished();
  owner.services_.listener.on_finished(owner.plan_.id, id, std::move(state));
}

generation::generation(generation_services services, generation_plan plan)
    : services_(std::move(services)), plan_(std::move(plan)), actors_(*plan_.graph.actors) {
  for (std::size_t i = 0; i < actors_.actors().size(); ++i)
    members_.emplace_back(*this, actor_id(i));
  for (const thread_plan& thread : plan_.graph.threads) {
    for (const actor_id id : thread.actors) {
      member& placed = members_.at(index_of(id));
      placed.home = plan_.hosts.at(thread.node);
      placed.first_of_thread = thread.actors.front();
      placed.status = {.name = actors_.at(id).name, .thread = thread.name, .node = thread.node};
    }
  }
  for (member& each : members_) {
    if (each.home == services_.self) own_.push_back(&each);
  }
  unfinished_ = own_.size();
}

generation::~generation() { dismiss(); }

void generation::load(std::vector<stage_kit> kits, const snapshot& saved) {
  for (member* each : own_) {
    stage_kit& kit = kits.at(index_of(each->id));
    each->line = kit.line;
    each->seat.size.emplace(actors_.at(each->id).name);
    each->seat.open_packet = std::bind_front(&member::open_packet, each);
    each->seat.logic = std::make_unique<runner>(actors_, each->id, plan_.graph.options, *each,
                                                std::move(kit.made), saved);
  }
  for (const thread_plan& thread : plan_.graph.threads) {
    if (!thread.actors.empty() && is_here(thread.actors.front())) spawn_group(thread);
  }
  std::vector<caf::actor> handles;
  handles.reserve(own_.size());
  for (const member* each : own_) handles.push_back(each->seat.handle);
  for (const host_id other : other_hosts()) services_.links->offer_actors(other, plan_.id, handles);
}

void generation::start() {
  for (const host_id other : other_hosts()) {
    const std::vector<caf::actor> handles = services_.links->await_actors(other, plan_.id);
    std::size_t next = 0;
    for (member& each : members_) {
      if (each.home == other) each.seat.handle = handles.at(next++);
    }
  }
  for (member* each : own_) {
    CEP_ASSERT(each->seat.handle != nullptr);
    each->line->connect([each] { each->seat.wake(); });
    each->seat.wake();
  }
  for (thread_group& group : groups_) group.start();
}

/// None if this host has no actor, and so nothing to say to them.
std::set<host_id> generation::other_hosts() const {
  std::set<host_id> others;
  for (const member& each : members_) {
    if (each.home != services_.self && !own_.empty()) others.insert(each.home);
  }
  return others;
}

void generation::spawn_group(const thread_plan& thread) {
  if (thread.core && !core_is_available(*thread.core)) {
    services_.listener.on_warning("thread " + in_quotes(thread.name) + " is not pinned: core " +
                                  std::to_string(*thread.core) +
                                  " is not available on this machine");
  }
  thread_group& group = groups_.emplace_back(*services_.system, thread);
  member& first = members_.at(index_of(thread.actors.front()));
  packet_outbox& packets =
      packet_outboxes_.emplace_back(actors_, group, std::bind_front(&member::send_packet, &first),
                                    [&first] { first.seat.wake(); });
  for (const actor_id id : thread.actors) {
    member& placed = members_.at(index_of(id));
    CEP_ASSERT(!placed.seat.handle);
    placed.seat.packets = &packets;
    const std::function<void(const std::string&)> on_fault = [&placed](const std::string& why) {
      placed.fail(why, true);
    };
    const graph_stage& of = actors_.stage_of(id);
    placed.seat.takes_spare_time = of.plan.spread == distribution::any && of.instances > 1;
    placed.seat.handle = services_.system->spawn<stage_actor>(&group, &placed.seat, on_fault);
  }
  let_go_of_system();
}

/// Actors end first, then their threads.
std::vector<stage_kit> generation::dismiss() {
  block_requests_->close();
  for (member* each : own_) {
    if (each->line) each->line->connect({});
    if (each->seat.handle) each->seat.dismiss();
  }
  if (services_.links && !groups_.empty()) services_.links->finish_arrivals();
  // An actor is done once its own thread is; until then another may still post to it.
  for (thread_group& group : groups_) group.close();
  groups_.clear();
  std::vector<stage_kit> kits;
  kits.reserve(members_.size());
  for (member& each : members_) {
    kits.push_back({each.line, each.seat.logic ? each.seat.logic->release_stage() : nullptr});
    each.seat.logic.reset();
    each.line.reset();
  }
  return kits;
}

void generation::ask_all(const std::function<void(runner&)>& task) {
  for (member* each : own_) each->seat.ask(task);
}

void generation::give(order given) {
  switch (given.kind) {
    case order_kind::stop: return ask_all([](runner& logic) { logic.stop(); });
    case order_kind::halt:
      announce([&] { halted_ = true; });
      return ask_all([](runner& logic) { logic.halt(); });
    case order_kind::freeze_sources:
      return ask_all([](runner& logic) {
        if (!logic.is_source()) return;
        logic.hold(true);
        logic.stop();
      });
    case order_kind::inject_barrier:
      return ask_all([given](runner& logic) { logic.inject_barrier(given.barrier); });
    case order_kind::note_commit:
      return ask_all([given](runner& logic) { logic.note_commit(given.barrier); });
    case order_kind::abandon_stalled_sinks:
      return ask_all([](runner& logic) { logic.abandon_output_if_stalled(); });
    case order_kind::abandon_sinks: return ask_all([](runner& logic) { logic.abandon_output(); });
  }
}

bool generation::ended() const {
  const std::lock_guard lock(mutex_);
  return unfinished_ == 0;
}

host_status generation::status(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  const std::uint64_t question = ++questions_;
  for (member* each : own_) {
    // One that has not answered the last question gets no other, or a stuck actor's mailbox grows.
    if (each->answered + 1 < question && each->status.doing == activity::working) continue;
    each->status.doing = activity::working;
    each->seat.ask([this, each](runner& logic) {
      actor_status now = logic.status();
      now.thread = each->status.thread;
      now.node = each->status.node;
      now.busy = each->seat.busy;
      announce([&] {
        each->status = std::move(now);
        each->answered = questions_;
      });
    });
  }
  changed_.wait_for(lock, timeout, [&] {
    return std::all_of(own_.begin(), own_.end(),
                       [&](const member* each) { return each->answered >= question; });
  });
  host_status all{plan_.id};
  for (const member* each : own_) all.actors.emplace(each->id, each->status);
  return all;
}

std::pair<double, double> generation::progress() const {
  std::pair<double, double> sums;
  for (const member* each : own_) {
    sums.first += static_cast<double>(each->line->done);
    sums.second += static_cast<double>(each->line->total);
  }
  return sums;
}

void generation::stop_at_barrier(const reload_plan& changes, const moving_state& moving) {
  std::map<stage_id, last_barrier> ways;
  for (const stage_change& change : changes) {
    if (!change.before) continue;
    last_barrier& way =
        ways[*change.before] = {.saves_stage = change.transfer == state_transfer::encoded};
    if (!change.keeps_waiting_rows) {
      way.releases = inbox::release_extent::all;
    } else if (!change.keeps_state()) {
      way.releases = inbox::release_extent::current_time;
    }
  }
  for (member* each : own_) {
    const stage_id of = actors_.at(each->id).stage;
    each->seat.ask([this, each, how = ways.at(of), keeps = moving.moves(of)](runner& logic) {
      each->keeps_entries = keeps;
      // A halt that came first would not undo this.
      const std::lock_guard lock(mutex_);
      if (!halted_) logic.stop_at_barrier(how);
    });
  }
}

entries_by_actor generation::take_kept_entries() {
  const std::lock_guard lock(mutex_);
  return std::exchange(kept_entries_, {});
}

}  // namespace cep
