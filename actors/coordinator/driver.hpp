// Carries out the coordinator's commands on real hosts, a real store and the real clock, and tells
// it what came of them. It decides nothing.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "actors/caf/local_host.hpp"
#include "actors/coordinator/coordinator.hpp"
#include "actors/coordinator/host_set.hpp"
#include "actors/coordinator/run.hpp"
#include "actors/coordinator/worker.hpp"

namespace cep {

/// Any thread may call any member. See `run` for what they mean.
class driver final : private host_listener {
 public:
  /// `store` is null for a run that takes no checkpoints.
  driver(run::warning_handler warn, std::shared_ptr<checkpoint_store> store);
  ~driver() override;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;

  void start(deployment graph, starting_point from, const std::shared_ptr<node_pool>& nodes);
  reload_report reload(deployment graph, const std::shared_ptr<node_pool>& nodes,
                       std::set<std::string> edited_tables);
  void tell(run_event event);

  /// What `question` says of the coordinator, between two events.
  template <class Question>
  auto read(const Question& question) const {
    const std::lock_guard lock(mutex_);
    return question(machine_);
  }

  bool wait_for(std::optional<std::chrono::milliseconds> timeout);
  std::optional<double> progress() const;
  run_status status();
  tap_handle tap(const std::string& stream_name, tap_handler handler);

 private:
  void on_warning(const std::string& line) override { warn_(line); }
  void on_stop_wanted() override { tell(events::stop{}); }
  void on_failure(const std::string& message, bool is_fault) override;
  void on_saved(generation_id generation, actor_id actor, saved_actor state) override;
  void on_finished(generation_id generation, actor_id actor, saved_actor state) override;
  void on_sinks_closed() override;
  void on_link_lost(host_id near, host_id far) override;

  std::shared_ptr<node_pool> pool() const;
  host_set hosts() const;
  template <class Request>
  reload_report ask(Request request);

  // These are called with the mutex held.
  void feed(run_event event);
  void dispatch(commands::give_order command);
  void dispatch(commands::set_timer command);
  void dispatch(commands::answer command);
  template <class Command>
  void dispatch(Command command);

  // These are called on the workers, and give the event that ends the command.
  events::step_done perform(commands::prepare_generation& command);
  events::step_done perform(commands::abandon_generation& command);
  events::step_done perform(commands::stop_at_barrier& command);
  events::step_done perform(commands::load_generation& command);
  events::step_done perform(commands::start_generation& command);
  events::step_done perform(commands::cut_short& command);
  events::nodes_returned perform(commands::await_nodes& command);
  events::went_back perform(commands::go_back& command);
  events::store_done perform(commands::draft_checkpoint& command);
  events::store_done perform(commands::settle_checkpoint& command);
  events::store_done perform(commands::commit_checkpoint& command);
  events::nodes_disconnected perform(commands::disconnect_nodes& command);

  run::warning_handler warn_;
  std::shared_ptr<checkpoint_store> store_;
  tap_list taps_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  coordinator machine_;
  std::shared_ptr<node_pool> nodes_;
  /// Those that steps and orders go to.
  std::optional<host_set> hosts_;
  std::chrono::steady_clock::time_point generation_began_ = std::chrono::steady_clock::now();
  std::uint64_t requests_ = 0;
  std::map<request_id, commands::answer> answers_;
  /// How often each timer has been set. Only its latest setting counts.
  std::map<timer_kind, std::uint64_t> timer_settings_;

  std::shared_ptr<local_host> own_;
  /// Threads that are begun by an actor's would be pinned to its core, so these are begun here.
  worker steps_{"cep-steps"};
  worker timers_{"cep-timers"};
  std::optional<worker> storing_;
};

}  // namespace cep
