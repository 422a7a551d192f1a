// Decides where a run begins, and takes its checkpoints on a thread of its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "actors/coordinator/checkpoints/checkpoint_store.hpp"

namespace cep {

class checkpointer {
 public:
  /// Takes the folder, and reads the newest checkpoint. Throws user_error if it cannot.
  checkpointer(checkpoint_settings chosen, run::warning_handler warn);
  ~checkpointer() { finish(); }
  checkpointer(const checkpointer&) = delete;
  checkpointer& operator=(const checkpointer&) = delete;

  const std::string& folder() const { return settings_.folder; }

  /// A source_memory::informant, for the compile that comes before resume.
  std::optional<std::string> recall(const stage_setup& source) const {
    return store_.recall(source);
  }
  /// Until resume: whether the run to be resumed had finished.
  bool recalls_the_end() const { return store_.recalls_the_end(); }

  /// The newest whole checkpoint, carried over to this graph; nothing if there is none. It comes
  /// before start. Throws user_error if the graph cannot go on from it.
  std::optional<resumption> resume(const wiring& actors, const placement& threads,
                                   const source_memory& sources);

  /// Takes checkpoints of the run until finish. One that cannot be written halts the run.
  void start(run& running, const source_memory& sources);

  /// As resume, for a run that has lost a node and gives no state until it has begun again. With no
  /// checkpoint, it gives the very start. Also throws run_error if a source is a pipe.
  starting_point go_back(const wiring& actors, const placement& threads);

  /// Calls `reload` between two checkpoints, and then gives one of the new graph a moment to be
  /// committed. It passes on what `reload` throws.
  void around_reload(duration every, const source_memory& sources,
                     const std::function<void()>& reload);

  /// Takes a last checkpoint and halts the run, so that no window is closed early. If that takes
  /// over ten seconds, the run is halted all the same.
  void suspend();

  /// After the run's end: records that it has finished, if it has. Gives the reason, if a
  /// checkpoint could not be written.
  std::optional<std::string> finish();

  /// Whether the newest checkpoint is the run's last word: it had finished, or was suspended there.
  bool is_up_to_date() const;

 private:
  enum class request : std::uint8_t { none, now, last };

  void note_graph(const source_memory& sources);
  void serve();
  bool take(save_mode mode);
  /// Waits, at most so long, for a checkpoint that begins after this call.
  void ask(request wanted, duration timeout);

  checkpoint_settings settings_;
  /// The graph differs from that of the newest checkpoint.
  bool has_changed_ = false;
  run* run_ = nullptr;

  /// Held across a barrier, so that the records are those of the graph that was saved.
  std::mutex graph_mutex_;
  /// Counts the calls of go_back. What was saved before one is not committed after it.
  std::atomic<std::uint64_t> setbacks_ = 0;

  std::mutex store_mutex_;
  checkpoint_store store_;
  std::shared_ptr<const source_notes> sources_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  request requested_ = request::none;
  std::uint64_t begun_ = 0;
  std::uint64_t done_ = 0;
  bool is_up_to_date_ = false;
  std::optional<std::string> failure_;
  std::thread thread_;
};

}  // namespace cep
