// What the coordinator does when a node, or a link between two hosts, is lost: it ends the actors
// on every host, and either fails the run or starts it again from its last checkpoint.

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <pthread.h>

#include "actors/coordinator/coordinator.hpp"
#include "actors/coordinator/node_loss.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string bare_message(const std::exception& problem) {
  const auto* mistake = dynamic_cast<const user_error*>(&problem);
  return mistake == nullptr ? problem.what() : mistake->problems().front().message;
}

}  // namespace

void coordinator::on_link_lost(host_id near, host_id far) {
  change([&] {
    if (!hosts_in_use_) return;
    if (!switching_) {
      hosts_in_use_ = hosts_in_use_->with_only(nodes_in(generation_->graph().threads));
      if (generation_->all_finished() && !hosts_in_use_->is_closing_sinks()) return;
    }
    const auto first = hosts_in_use_->name_of(std::min(near, far));
    const auto second = hosts_in_use_->name_of(std::max(near, far));
    if (!first || !second) return;
    note_loss(first->empty() ? loss_of(*second)
                             : fmt::format("lost the link between the nodes {} and {}",
                                           in_quotes(*first), in_quotes(*second)));
  });
}

void coordinator::note_loss(const std::string& what) {
  // When a node dies the others may miss it first, but it is better named by its own link.
  if (!loss_ || !is_loss_new_ || names_a_node(what)) loss_ = what;
  is_loss_new_ = true;
}

void coordinator::mend_losses() {
  pthread_setname_np(pthread_self(), "cep-recovery");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || is_loss_new_; });
    changed_.wait_for(lock, nodes_.plan.timeout / 2,
                      [&] { return closing_ || names_a_node(*loss_); });
    if (closing_) return;
    const std::string loss = *loss_;
    const std::shared_ptr<node_pool> nodes = nodes_.nodes;
    lock.unlock();
    // This ends whatever waits for a node, and so frees the turn.
    nodes->disconnect();
    std::optional<std::string> failure;
    try {
      recover(loss);
    } catch (const link_error& again) {
      change([&] { note_loss(again.what()); });
    } catch (const std::exception& problem) {
      failure = bare_message(problem);
    }
    if (failure) {
      nodes->disconnect();
      own_->cut_short();
    }
    lock.lock();
    if (failure) {
      failures_.push_back(*std::move(failure));
      hosts_in_use_.reset();
      is_loss_new_ = false;
    }
    if (!is_loss_new_) loss_.reset();
    changed_.notify_all();
  }
}

void coordinator::recover(const std::string& loss) {
  const turn taken(*this, true);
  const std::optional<host_status> last = own_->status();
  bool may_go_on = false;
  change([&] {
    if (last) generation_->note_status(*last);
    accepts_orders_ = false;
    hosts_in_use_.reset();
    is_loss_new_ = false;
    may_go_on = is_sound();
  });
  if (!nodes_.go_back) {
    throw run_error(loss + "; with [checkpoints], a run goes back to the last one and carries on");
  }
  if (!may_go_on) throw run_error(loss);
  warn_(loss + "; going back to the last checkpoint");
  own_->cut_short();
  deployment graph = await_return(loss);
  const starting_point from = nodes_.go_back(*graph.actors, graph.threads);
  launch(std::move(graph), from);
}

deployment coordinator::await_return(const std::string& loss) {
  deployment graph = generation_->graph();
  // Those who watch the run know by this that its counts start again.
  graph.actors = std::make_shared<const wiring>(*graph.actors);
  cluster_plan plan = nodes_.plan;
  std::erase_if(plan.nodes, [used = nodes_in(graph.threads)](const node_plan& node) {
    return !used.contains(node.name);
  });
  std::optional<placement> moved;
  const auto missing =
      await_nodes(*nodes_.nodes, plan, warn_, [&](const auto& absent, duration waited) {
        if (plan.failover && waited >= *plan.failover) {
          moved = without_nodes(*graph.actors, graph.threads, absent);
        }
        const std::lock_guard lock(mutex_);
        return moved || !is_sound() || closing_;
      });
  if (!missing.empty() && !moved)
    throw run_error(loss + ", and the run was stopped while it waited");
  for (const missing_node& each : missing) {
    warn_(describe(each.node) + " has not come back, so the other hosts take its threads");
  }
  if (moved) graph.threads = *std::move(moved);
  return graph;
}

}  // namespace cep
