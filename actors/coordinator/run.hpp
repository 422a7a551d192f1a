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
#include "actors/coordinator/taps.hpp"
#include "libcep/flow/actor_status.hpp"
#include "libcep/flow/placement.hpp"
#include "libcep/flow/run_result.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/migration/reload_plan.hpp"

namespace cep {

class coordinator;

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

/// What a run takes over from an earlier one.
struct starting_point {
  /// As carry_over gives it.
  snapshot saved;
  /// Files that a sink with no saved state is to add to.
  std::set<std::string> files_written;
  /// The counts of the stages that are gone.
  run_result departed;
};

/// A run as it was at one barrier.
struct saved_run {
  std::shared_ptr<const wiring> actors;
  placement threads;
  snapshot saved;
  run_result departed;
  /// See state_writer::before_commit.
  std::vector<std::function<void()>> to_settle;
};

/// What a graph needs if it places threads on nodes, which must have been admitted.
struct node_setup {
  /// The same one for all the graphs of a run.
  std::shared_ptr<node_pool> nodes;
  cluster_plan plan;
  std::string serialised_topology;
  /// Where to go on from when a node has been lost. Without it, the run fails then.
  std::function<starting_point(const wiring&, const placement&)> go_back;
};

/// After the `last` barrier the sources give no more rows, and the run waits for halt().
enum class save_mode : std::uint8_t { go_on, last };

/// Any thread may call any member.
class run {
 public:
  using warning_handler = std::function<void(const std::string&)>;

  /// Makes every stage, sinks last, and starts the threads. Throws user_error if a stage cannot be
  /// made. `warn` is called from any thread; by default warnings go to spdlog.
  run(wiring actors, const placement& threads, const engine_options& options,
      warning_handler warn = {}, const starting_point& from = {}, node_setup nodes = {});
  /// Stops the run, and waits for it.
  ~run();

  run(const run&) = delete;
  run& operator=(const run&) = delete;

  /// Sources read no more, and what they have read flows to the end.
  void stop();

  /// Ends the run short, as a failure does: no window is closed.
  void halt();

  /// Sends a barrier through, in turn with reloads; after the end, gives the final state. Nothing
  /// once the run has failed, or has been stopped or halted, nor while a node is lost.
  std::optional<saved_run> save(save_mode mode = save_mode::go_on);

  /// Whether the run ended within that time.
  bool wait_for(std::chrono::milliseconds timeout);
  run_result wait();

  /// Switches to another graph at a barrier, and returns when rows flow through it. If it throws
  /// user_error, nothing has changed. It throws run_error if the run has ended or fails meanwhile.
  reload_report reload(wiring actors, const placement& threads, const engine_options& options,
                       node_setup nodes = {});
  /// What reload would do, and throw, as far as that is known without making a stage.
  reload_report preview_reload(const wiring& actors, const placement& threads) const;

  /// The graph that runs now.
  std::shared_ptr<const wiring> actors() const;
  /// The share, from 0 to 1, of the finite inputs that has been read; nothing if there is none.
  std::optional<double> progress() const;
  /// It waits a quarter of a second at most for actors that are busy.
  run_status status() const;
  /// Shows the rows of a named stream as they pass. Throws user_error if there is no such stream.
  [[nodiscard]] tap_handle tap(const std::string& stream_name, tap_handler handler);

 private:
  std::unique_ptr<coordinator> state_;
};

}  // namespace cep
