// What `run` is made of: it takes the hosts through each generation, hears what their actors say,
// and winds the run back when a node is lost.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "actors/caf/local_host.hpp"
#include "actors/coordinator/generation_state.hpp"
#include "actors/coordinator/host_set.hpp"
#include "actors/coordinator/run.hpp"

namespace cep {

/// Its public members are those of `run`.
class coordinator final : private host_listener {
 public:
  explicit coordinator(run::warning_handler warn);
  ~coordinator() override;
  coordinator(const coordinator&) = delete;
  coordinator& operator=(const coordinator&) = delete;

  void start(deployment graph, const starting_point& from, node_setup nodes);
  void stop();
  void halt();
  std::optional<saved_run> save(save_mode mode);
  bool wait_for(std::optional<std::chrono::milliseconds> timeout);
  run_result result() const;

  reload_report plan(const wiring& actors, const placement& threads) const;
  reload_report reload(deployment graph, node_setup nodes);

  std::shared_ptr<const wiring> actors() const;
  std::optional<double> progress() const;
  run_status status();
  tap_handle tap(const std::string& stream_name, tap_handler handler);

 private:
  /// Barriers, reloads and recoveries take turns.
  class turn;

  void on_warning(const std::string& line) override { warn_(line); }
  void on_stop_wanted() override { stop(); }
  void on_failure(const std::string& message, bool is_fault) override;
  void on_saved(generation_id generation, actor_id actor, saved_actor state) override;
  void on_finished(generation_id generation, actor_id actor, saved_actor state) override;
  void on_sinks_closed() override;
  void on_link_lost(host_id near, host_id far) override;

  template <class Change>
  void change(const Change& make) {
    const std::lock_guard lock(mutex_);
    make();
    changed_.notify_all();
  }

  // These are called with the mutex held.
  bool is_sound() const { return !stopping_ && !halted_ && failures_.empty(); }
  bool has_ended() const;
  void give(order given) const;
  void note_loss(const std::string& what);

  // These are called in a turn.
  void use(node_setup nodes);
  host_set prepare(const deployment& graph, std::set<stage_id> unmade, std::set<std::string> nodes);
  void launch(deployment graph, const starting_point& from);
  void begin(deployment graph, const host_set& hosts, const reload_plan& changes,
             const snapshot& saved);
  std::optional<std::vector<saved_actor>> send_barrier();
  void switch_to(deployment graph, const host_set& hosts, reload_report& report);

  // These are in recovery.cpp, and run on `recovery_thread_`.
  void mend_losses();
  void recover(const std::string& loss);
  deployment await_return(const std::string& loss);

  run::warning_handler warn_;
  tap_list taps_;

  // Whoever has the turn uses these.
  std::uint64_t barriers_ = 0;
  generation_id next_id_{};

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  node_setup nodes_;
  std::optional<generation_state> generation_;
  /// The hosts whose loss the run would not survive.
  std::optional<host_set> hosts_in_use_;
  bool is_taken_ = false;
  /// Whether the actors of `generation_` are alive.
  bool accepts_orders_ = false;
  bool switching_ = false;
  bool stopping_ = false;
  bool halted_ = false;
  /// An actor has died of a fault in the engine, so the others may never finish.
  bool broken_ = false;
  bool closing_ = false;
  /// What was lost, from then until the run has gone back or has failed.
  std::optional<std::string> loss_;
  /// Whether something was lost again while the run went back.
  bool is_loss_new_ = false;
  std::vector<std::string> failures_;
  run_result departed_;
  std::set<std::string> files_written_;
  std::uint64_t reloads_ = 0;

  std::shared_ptr<local_host> own_;
  std::thread recovery_thread_;
};

class coordinator::turn {
 public:
  /// Waits for it. Only a recovery gets it while a node is lost.
  explicit turn(coordinator& whole, bool for_recovery = false);
  ~turn();
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;

  explicit operator bool() const { return is_held_; }

 private:
  coordinator& whole_;
  bool is_held_ = false;
};

}  // namespace cep
