// Runs a graph on the calling thread, a turn at a time, and counts what each actor and channel
// does.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "libcep/flow/run_result.hpp"
#include "libcep/flow/runner.hpp"

namespace cep {

class stepper {
 public:
  struct traffic {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  /// Makes the stages. Throws user_error if one cannot be made.
  stepper(wiring actors, const engine_options& options);

  /// Gives the next actor that has work its turn; false if none has any now. Like a thread group,
  /// it carries a source's batch downstream before it takes the next. Throws run_error if a stage
  /// fails.
  bool turn();
  /// Has an actor look for work.
  void wake(actor_id id);
  bool finished() const { return unfinished_ == 0; }

  /// Sets the times and the traffic back to nothing.
  void restart_counts();

  /// The share of its input that a source has read.
  double progress(actor_id id) const { return seats_[index_of(id)].progress; }
  actor_status status(actor_id id) const { return seats_[index_of(id)].logic->status(); }
  duration busy(actor_id id) const { return seats_[index_of(id)].busy; }
  const traffic& carried(channel_id id) const { return traffic_[index_of(id)]; }
  /// Of the actors that have finished.
  const run_result& result() const { return result_; }

 private:
  struct seat final : runner_host {
    seat(stepper& its_owner, actor_id its_id) : owner(its_owner), id(its_id) {}

    void post(actor_id to, flow_message message) override;
    void on_saved(barrier_id /*barrier*/, saved_actor /*state*/) override {}
    void on_failed(const std::string& reason) override;
    void on_finished(saved_actor state) override;

    stepper& owner;
    actor_id id;
    std::vector<flow_message> mail;
    bool is_queued = false;
    std::atomic<bool> was_woken = false;
    std::atomic<double> progress = 0;
    duration busy{0};
    /// Last, since its stage may call wake until it is gone.
    std::unique_ptr<runner> logic;
  };

  wiring actors_;
  std::vector<traffic> traffic_;
  std::deque<actor_id> woken_;
  std::deque<actor_id> sources_in_line_;
  std::size_t unfinished_;
  run_result result_;
  std::deque<seat> seats_;
};

}  // namespace cep
