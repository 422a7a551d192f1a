// Runs a graph on CAF actors, on this host and on nodes. No CAF type shows here.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/coordinator/cores.hpp"
#include "actors/coordinator/node_pool.hpp"
#include "actors/coordinator/protocol.hpp"
#include "actors/coordinator/taps.hpp"
#include "libcep/flow/actor_status.hpp"
#include "libcep/flow/placement.hpp"
#include "libcep/flow/run_result.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/migration/reload_plan.hpp"

namespace cep {

class checkpoint_store;
class driver;

/// Where warnings go by default.
void log_warning(const std::string& line);

struct run_status {
  /// The graph that runs now.
  std::shared_ptr<const wiring> actors;
  /// In the order of its actors.
  std::vector<actor_status> states;
  std::uint64_t reloads = 0;
  /// What was lost, while the run waits for a node. The states are then the last that were heard.
  std::optional<std::string> loss;
};

/// What a graph needs if it places threads on nodes, which must have been admitted.
struct node_setup {
  /// The same one for all the graphs of a run.
  std::shared_ptr<node_pool> nodes;
  cluster_plan plan;
  std::string serialised_topology;
};

/// What a graph needs to take checkpoints. Without them, a run that loses a node fails.
struct checkpoint_setup {
  /// The same one for all the graphs of a run.
  std::shared_ptr<checkpoint_store> store;
  duration every{0};
  std::shared_ptr<const source_notes> sources;
};

/// Any thread may call any member.
class run {
 public:
  using warning_handler = std::function<void(const std::string&)>;

  /// Makes every stage, sinks last, and starts the threads. Throws user_error if a stage cannot be
  /// made. `warn` is called from any thread; by default warnings go to spdlog.
  run(wiring actors, const placement& threads, const engine_options& options,
      warning_handler warn = {}, starting_point from = {}, node_setup nodes = {},
      const checkpoint_setup& checkpoints = {});
  /// Shuts down a run that takes checkpoints, stops any other, and waits for it.
  ~run();

  run(const run&) = delete;
  run& operator=(const run&) = delete;

  /// Sources read no more, and what they have read flows to the end.
  void stop();

  /// Ends the run short, as a failure does: no window is closed.
  void halt();

  /// As stop; but a run that takes checkpoints takes a last one, and closes no window. Either way
  /// it ends within ten seconds: sinks that have not delivered their rows by then fail it.
  void shut_down();

  /// Whether the run ended within that time.
  bool wait_for(std::chrono::milliseconds timeout);
  run_result wait();
  /// After the end: whether the last checkpoint holds all that the run has done.
  bool is_saved() const;

  /// Switches to another graph at a barrier, and returns when rows flow through it. If it throws
  /// user_error, nothing has changed. It throws run_error if the run has ended or fails meanwhile.
  /// With checkpoints, it then waits up to two seconds for one of the new graph.
  reload_report reload(wiring actors, const placement& threads, const engine_options& options,
                       node_setup nodes = {}, const checkpoint_setup& checkpoints = {},
                       const std::set<std::string>& edited_tables = {});
  /// A reload to the same graph, which only reads these look-up tables again.
  reload_report read_again(const std::set<std::string>& edited_tables,
                           std::shared_ptr<const source_notes> sources);
  /// What reload would do, and throw, as far as that is known without making a stage.
  reload_report preview_reload(const wiring& actors, const placement& threads,
                               const std::set<std::string>& edited_tables = {}) const;

  /// The graph that runs now.
  std::shared_ptr<const wiring> actors() const;
  /// The names of its stages that have finished.
  std::set<std::string> finished_stages() const;
  /// The share, from 0 to 1, of the finite inputs that has been read; nothing if there is none.
  std::optional<double> progress() const;
  /// It waits a quarter of a second at most for actors that are busy.
  run_status status() const;
  /// Shows the rows of a named stream as they pass. Throws user_error if there is no such stream.
  [[nodiscard]] tap_handle tap(const std::string& stream_name, tap_handler handler);

 private:
  std::unique_ptr<driver> driver_;
};

}  // namespace cep
