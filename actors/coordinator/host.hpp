// What a run asks of each machine that it is spread over, and what it hears back. The coordinator's
// own machine and a node are driven alike. No CAF type shows here.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/diagnostics/error.hpp"
#include "libcep/flow/actor_status.hpp"
#include "libcep/migration/reload_plan.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep {

/// Counts a run's reloads and recoveries.
enum class generation_id : std::uint64_t {};

/// A node gets a new one each time that it joins a run.
enum class host_id : std::uint32_t { coordinator };

/// A node, or the link between two hosts, has gone.
class link_error : public run_error {
 public:
  using run_error::run_error;
};

/// The words for the loss of one node, which are preferred to those for a link between two.
std::string loss_of(const std::string& node);
bool names_a_node(std::string_view loss);

/// The nodes that threads are on.
std::set<std::string> nodes_in(const placement& threads);

struct source_notes;

/// A graph and where it runs.
struct deployment {
  std::shared_ptr<const wiring> actors;
  placement threads;
  engine_options options;
  /// From encode_serialised_topology, if any node needs it.
  std::string serialised_topology;
  cluster_plan cluster;
  /// Both are set if the run takes checkpoints.
  std::optional<duration> checkpoint_every;
  std::shared_ptr<const source_notes> sources;
};

struct generation_plan {
  generation_id id{};
  deployment graph;
  /// By thread_plan::node.
  std::map<std::string, host_id> hosts;
  /// The stages that have finished, or are handed over by the generation before.
  std::set<stage_id> unmade;
  /// Those that earlier sinks of the run wrote, which are added to.
  std::set<std::string> files_written;
};

inline bool is_handed_over(const stage_change& change) {
  return change.keeps_state() && change.transfer == state_transfer::handed_over;
}

enum class order_kind : std::uint8_t {
  /// See runner::stop and runner::halt.
  stop,
  halt,
  /// The sources read and emit no more, and do not end.
  freeze_sources,
  inject_barrier,
  /// See runner::note_commit, abandon_output_if_stalled and abandon_output.
  note_commit,
  abandon_stalled_sinks,
  abandon_sinks,
};

struct order {
  order_kind kind = order_kind::stop;
  barrier_id barrier{};
};

/// Of the actors on one host.
struct host_status {
  generation_id id{};
  std::map<actor_id, actor_status> actors;
};

/// Any thread may call these, and none may block for long.
class host_listener {
 public:
  virtual ~host_listener() = default;

  virtual void on_warning(const std::string& line) = 0;
  /// See stage_context::stop_run.
  virtual void on_stop_wanted() = 0;
  /// The message begins with the actor's name. After a fault of the engine's own, the other actors
  /// may never finish.
  virtual void on_failure(const std::string& message, bool is_fault) = 0;
  /// At a barrier; or at the actor's end, when it stands for every later barrier.
  virtual void on_saved(generation_id generation, actor_id actor, saved_actor state) = 0;
  virtual void on_finished(generation_id generation, actor_id actor, saved_actor state) = 0;
  /// The answer of host::is_closing_sinks may have changed.
  virtual void on_sinks_closed() = 0;
  /// What goes between two hosts no longer arrives whole.
  virtual void on_link_lost(host_id near, host_id far) = 0;
};

/// A generation begins in steps, each taken on all hosts before the next: prepare, make_sinks,
/// stop_at_barrier and the barrier itself if it replaces one, send_state, load, start. One thread
/// takes them; any may call the rest. On a node, whatever waits for an answer may throw link_error.
class host {
 public:
  virtual ~host() = default;

  virtual host_id id() const = 0;

  /// Makes the stages that are not sinks. These two throw what a plan's `make` throws.
  virtual void prepare(const generation_plan& plan) = 0;
  /// Sinks are made last, so that no file is overwritten by a graph that cannot start.
  virtual void make_sinks() = 0;
  /// Lets go of what was prepared.
  virtual void abandon() = 0;
  /// See runner::stop_at_barrier.
  virtual void stop_at_barrier(const reload_plan& changes) = 0;
  /// Sends what its actors kept back at the barrier to the hosts of their successors. It does not
  /// wait for them.
  virtual void send_state() = 0;
  /// Ends the actors that ran, and gives the prepared stages their state and their actors.
  virtual void load(const reload_plan& changes, const snapshot& saved) = 0;
  virtual void start() = 0;

  /// Does not wait. It is dropped if no generation has started.
  virtual void give(order given) = 0;
  /// It waits a moment for actors that are busy. Nothing if there is no answer.
  virtual std::optional<host_status> status() = 0;
  /// The amount read, and the total, of the finite inputs.
  virtual std::pair<double, double> progress() const = 0;
  /// Whether a sink that a reload removed is still writing.
  virtual bool is_closing_sinks() const = 0;
};

}  // namespace cep
