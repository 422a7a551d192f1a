// What the coordinator does when a node, or a link between two hosts, is lost: it ends the actors
// on every host, and either fails the run or starts it again from its last checkpoint.

#include <memory>
#include <utility>

#include <fmt/core.h>

#include "actors/coordinator/coordinator.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

void coordinator::on(const events::link_lost& event) {
  if (phase_ >= phase::cutting) return;
  if (!next_ && generation_->all_finished() && closing_hosts_.empty()) return;
  const std::set<std::string> used = nodes_in_use();
  if (!used.contains(event.second)) return;
  if (event.first.empty()) return note_loss(loss_of(event.second));
  if (!used.contains(event.first)) return;
  note_loss(fmt::format("lost the link between the nodes {} and {}", in_quotes(event.first),
                        in_quotes(event.second)));
}

/// When a node dies the others may miss it first, but it is better named by its own link.
void coordinator::note_loss(const std::string& what) {
  if (links_ > link_phase::suspected) return;
  if (links_ == link_phase::whole) {
    loss_ = what;
    links_ = link_phase::suspected;
    commands_.emplace_back(
        commands::set_timer{timer_kind::loss_naming, generation_->graph().cluster.timeout / 2});
  }
  if (!names_a_node(what)) return;
  loss_ = what;
  disconnect();
}

void coordinator::disconnect() {
  if (links_ != link_phase::suspected) return;
  links_ = link_phase::disconnecting;
  commands_.emplace_back(commands::disconnect_nodes{});
}

void coordinator::on(events::nodes_disconnected /*event*/) {
  CEP_ASSERT(links_ == link_phase::disconnecting);
  links_ = link_phase::disconnected;
}

void coordinator::begin_recovery() {
  const bool was_saving = std::exchange(phase_, phase::idle) == phase::saving;
  links_ = link_phase::whole;
  closing_hosts_.clear();
  give_up_succession(std::make_exception_ptr(run_error(*loss_)));
  if (was_saving) conclude_checkpoint();
  if (!takes_checkpoints()) {
    return close(*loss_ + "; with [checkpoints], a run goes back to the last one and carries on");
  }
  if (!goes_on()) return close(*loss_);
  begin_step(phase::cutting, commands::cut_short{});
}

bool coordinator::gives_up_recovery() {
  if (goes_on()) return false;
  close(*loss_ + ", and the run was stopped while it waited");
  return true;
}

void coordinator::on(events::nodes_returned event) {
  CEP_ASSERT(phase_ == phase::awaiting_nodes);
  if (gives_up_recovery()) return;
  deployment graph = generation_->graph();
  // Those who watch the run know by this that its counts start again.
  graph.actors = std::make_shared<const wiring>(*graph.actors);
  graph.threads = std::move(event.threads).value();
  generation_->relocate(std::move(graph));
  phase_ = phase::awaiting_store;
}

void coordinator::on(events::went_back event) {
  CEP_ASSERT(phase_ == phase::going_back);
  if (!gives_up_recovery()) launch(generation_->graph(), std::move(event.from), std::nullopt);
}

void coordinator::close(std::string failure) {
  begin_step(phase::closing, commands::cut_short{});
  fail(std::move(failure));
}

}  // namespace cep
