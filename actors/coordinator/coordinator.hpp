// The life of a run as one state machine: events go in and commands come out. It decides every
// reload, checkpoint, recovery and shutdown, and has no thread, lock, clock or I/O. `run` drives it
// with real hosts, and the tests with simulated ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/coordinator/generation_state.hpp"
#include "actors/coordinator/protocol.hpp"

namespace cep {

class coordinator {
 public:
  /// Throws only for a bug or for want of memory. Report that as a fault, with actor_failed.
  std::vector<run_command> handle(run_event event);

  bool has_ended() const { return phase_ == phase::ended; }
  /// Whether nothing has asked the run to end.
  bool goes_on() const { return course_ == course::go_on; }
  /// Whether a reload has ended the old actors, and has yet to start the new.
  bool is_between_generations() const;
  /// Whether the newest checkpoint is the run's last word: it finished, or was suspended there.
  bool is_saved() const { return is_saved_; }
  /// What was lost, from then until the run is under way again or has ended.
  const std::optional<std::string>& loss() const { return loss_; }
  std::uint64_t reloads() const { return reloads_; }

  /// These need `start` to have been handled.
  const generation_state& generation() const { return *generation_; }
  bool takes_checkpoints() const { return generation_->graph().checkpoint_every.has_value(); }
  run_result result() const;
  /// What a reload would do. Throws what it would be refused with, short of making a stage.
  reload_report preview(const deployment& next,
                        const std::set<std::string>& edited_tables = {}) const;

 private:
  /// What the hosts are doing. From `preparing` on, each is named for the step that is under way.
  enum class phase : std::uint8_t {
    /// There are no actors: before the start, or when a step has ended after a loss.
    idle,
    running,
    /// A barrier is on its way, for a checkpoint or for a reload.
    saving,
    switching,

    preparing,
    abandoning,
    arming,
    loading,
    starting,
    /// After a loss: `cut_short`, `await_nodes` and `go_back`.
    cutting,
    awaiting_nodes,
    /// No step: a checkpoint that was being committed may be the one to go back to.
    awaiting_store,
    going_back,
    /// `cut_short`, for a run that has failed.
    closing,

    ended,
  };

  /// How the run is to end. It only ever moves down this list.
  enum class course : std::uint8_t {
    go_on,
    /// It takes a last checkpoint, and then halts.
    suspend,
    drain,
    halt,
  };

  enum class store_phase : std::uint8_t { idle, drafting, settling, committing };

  /// From a loss until its recovery begins.
  enum class link_phase : std::uint8_t { whole, suspected, disconnecting, disconnected };

  /// A generation that is on its way: from the start, a recovery or a reload.
  struct succession {
    generation_id id{};
    deployment graph;
    /// A recovery has nobody to answer.
    std::optional<request_id> request;
    /// Set for a reload.
    std::optional<reload_report> report;
    /// What any other loads.
    snapshot saved;
  };

  /// The checkpoint that is being taken.
  struct attempt {
    generation_id generation{};
    barrier_id barrier{};
    bool is_last = false;
    /// A delivery check that the sources of a draining run wait for.
    bool ends_sources = false;
  };

  // coordinator.cpp: generations, and the end.
  void on(events::start event);
  void on(events::stop event);
  void on(events::shut_down event);
  void on(events::halt event);
  void on(events::actor_saved event);
  void on(events::actor_finished event);
  void on(events::actor_failed event);
  void on(events::sinks_closing event);
  void on(const events::status_heard& event);
  void on(events::step_done event);
  void on(const events::step_failed& event);
  void on(events::timer_expired event);
  bool advance();
  bool has_live_actors() const;
  std::set<std::string> nodes_in_use() const;
  void begin_step(phase next, run_command step);
  void give(order given);
  barrier_id inject_barrier();
  void launch(deployment graph, starting_point from, std::optional<request_id> request);
  void prepare(std::set<stage_id> unmade);
  void start_generation();
  void conclude_start();
  void give_up_succession(const std::exception_ptr& refusal);
  void change_course(course next);
  void fail(std::string message);
  void press_shutdown();
  void end();
  void check_invariants() const;

  // reloading.cpp
  void on(events::reload event);
  bool is_reloading() const { return next_ && next_->report; }
  void refuse_reload_if_unable() const;
  void begin_reload();
  void arm_switch();
  void switch_generations();
  void interrupt_reload(const std::string& reason);
  void conclude_reload();
  void refuse_queued_reloads();
  void release_answers();

  // checkpointing.cpp
  void on(events::store_done event);
  void on(const events::store_failed& event);
  bool checks_delivery() const;
  bool may_begin_checkpoint() const;
  void begin_checkpoint();
  void draft_checkpoint();
  void conclude_checkpoint();
  void schedule_checkpoint();
  bool completes_a_table(actor_id actor) const;

  // recovery.cpp
  void on(const events::link_lost& event);
  void on(events::nodes_disconnected event);
  void on(events::nodes_returned event);
  void on(events::went_back event);
  void note_loss(const std::string& what);
  void disconnect();
  void begin_recovery();
  bool gives_up_recovery();
  void close(std::string failure);

  std::vector<run_command> commands_;

  phase phase_ = phase::idle;
  course course_ = course::go_on;
  /// Set once the run has a time to end by: how many steps towards that have been taken.
  std::optional<std::size_t> shutdown_steps_;

  std::optional<generation_state> generation_;
  std::optional<succession> next_;
  /// While `starting`: the generation to go back to if that fails.
  std::optional<generation_state> previous_;
  std::uint64_t generations_ = 0;
  std::uint64_t barriers_ = 0;
  std::set<std::string> closing_hosts_;

  std::deque<events::reload> queued_reloads_;
  /// Of reloads that have taken effect, and wait a moment for a checkpoint.
  std::vector<commands::answer> held_answers_;
  std::uint64_t reloads_ = 0;

  store_phase store_ = store_phase::idle;
  std::optional<attempt> attempt_;
  bool is_checkpoint_due_ = false;
  bool is_saved_ = false;
  bool has_checked_for_drain_ = false;

  link_phase links_ = link_phase::whole;
  std::optional<std::string> loss_;

  std::vector<std::string> failures_;
  run_result departed_;
  std::set<std::string> files_written_;
};

}  // namespace cep
