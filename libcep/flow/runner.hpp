// The whole life of one instance of a stage, as a plain object: messages go in, and each step does
// a bounded piece of work. An actor hosts one; so does the tests' single-threaded scheduler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/inbox.hpp"
#include "libcep/flow/outbox.hpp"
#include "libcep/flow/saving/stage_saver.hpp"

namespace cep {

/// What a runner needs from whatever hosts it.
class runner_host : public transport {
 public:
  /// From what size an operator's state is saved in logs. Nothing if it never is.
  virtual std::optional<std::size_t> least_logged_bytes() const { return std::nullopt; }
  /// A barrier has passed. The blocks of its logs are to be had from runner::next_block.
  virtual void on_saved(barrier_id id, saved_actor state) = 0;
  /// The stage threw. The host is to halt() every runner.
  virtual void on_failed(const std::string& reason) = 0;
  /// Words what a stage threw.
  virtual std::string explain(const std::exception& thrown) const { return thrown.what(); }
  /// The last call. `state` has the final report, and stands for every later barrier.
  virtual void on_finished(saved_actor state) = 0;
};

/// `services` with the facts of one instance filled in.
stage_context context_for(const wiring& actors, actor_id self, stage_context services);

/// What a runner does at its last barrier.
struct last_barrier {
  /// Which of the rows that wait for another input are first given to the stage.
  std::optional<inbox::release_extent> releases;
  /// If not, all is reported but the stage's own entries.
  bool saves_stage = true;
};

class runner {
 public:
  /// Loads this instance's share of `saved` into `made`, which may be null for a stage that had
  /// finished. The wiring and the host must outlive the runner.
  runner(const wiring& actors, actor_id self, const engine_options& options, runner_host& host,
         std::unique_ptr<stage> made, const snapshot& saved);

  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;

  void receive(flow_message message);

  /// Does one piece of work. False means that there is no more until something else is called.
  bool step();

  /// A source is saved and sends the barrier, even while it is paused or waits for credit. A
  /// blocked stage with a stage_plan::take_over takes the rows before the barrier all the same, and
  /// sends it itself if its inputs have ended. Its sources pause until it has worked those rows
  /// off.
  void inject_barrier(barrier_id id);
  /// For a source: while it is held, it sends what it has emitted and emits no more.
  void hold(bool held) { held_ = held; }
  /// Makes the next barrier this runner's last, as at a reload: it saves there and does no more.
  void stop_at_barrier(last_barrier how) { last_barrier_ = how; }
  /// After that barrier: gives the stage away.
  std::unique_ptr<stage> release_stage() { return std::move(stage_); }

  /// See stage_saver::next_block. It works until the next barrier, even once the stage has ended.
  std::optional<std::string> next_block(std::size_t log);
  /// Tells the stage, unless it has been saved again since that barrier.
  void note_commit(barrier_id id);

  /// Asks the stage to drain.
  void stop();
  /// The run has failed. A source stops short; any other stage does when its inputs have, and holds
  /// no rows back until then.
  void halt();
  /// A sink gives up its destination. It counts the rows that are left for it, and its report fails
  /// the run with that count. Other stages ignore these two.
  void abandon_output();
  /// The same, if the sink was blocked at the last call too and has done nothing since.
  void abandon_output_if_stalled();

  bool is_source() const { return is_source_; }
  std::size_t waiting_bytes() const { return inbox_.waiting_bytes(); }
  std::size_t state_bytes() const { return stage_ ? stage_->state_bytes() : 0; }
  /// All but the thread and the times spent.
  actor_status status() const;

 private:
  enum class phase : std::uint8_t {
    running,
    /// It has passed its last barrier.
    parked,
    /// The stage has had on_end or on_halt, and is working off what it still has.
    ending,
    halting,
    /// The stage is gone; its last signals wait for credit.
    flushing,
    finished,
  };

  void load(const saved_stage& saved);
  saved_actor save();
  void note_call();
  stage_report report() const;
  std::vector<rule_matches> matches() const;
  pending_work pending() const;
  template <class Action>
  void guarded(Action action);
  bool work();
  bool feed();
  bool deliver_rows();
  bool announce_time();
  void pass_barrier(barrier_id id);
  void retire();
  bool paused() const;
  void hold_sources(bool held);

  actor_id id_;
  const wired_actor& self_;
  const std::vector<actor_id>& sources_;
  const graph_stage& described_;
  engine_options options_;
  runner_host& host_;
  bool is_source_;
  inbox inbox_;
  outbox outbox_;
  std::unique_ptr<stage> stage_;
  interleaved_stage* interleaved_ = nullptr;
  bool orders_itself_ = false;
  /// Set for an operator whose host takes logs.
  std::optional<stage_saver> saver_;
  /// A stage that has ended, until its last blocks have been read.
  std::unique_ptr<stage> ended_stage_;
  phase phase_ = phase::running;
  stage_report report_;
  std::vector<rule_matches> matches_;
  position frontier_;
  timestamp last_ = start_of_time;
  /// Rows taken from the inbox, and how far the stage has got through their runs and inputs.
  merged_rows taken_;
  std::size_t next_run_ = 0;
  std::vector<std::size_t> delivered_;
  std::map<actor_id, pace> votes_;
  /// The stages that hold this source back, and whether this stage holds its own.
  std::size_t holders_ = 0;
  bool holds_sources_ = false;
  bool held_ = false;
  bool is_stalled_ = false;
  bool is_halted_ = false;
  std::optional<last_barrier> last_barrier_;
  /// The barrier that is on its way, and the last that has passed.
  std::optional<barrier_id> injected_;
  std::optional<barrier_id> passed_;
};

}  // namespace cep
