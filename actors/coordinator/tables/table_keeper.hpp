// Knows which version of each look-up table a run holds, and has it take in newer ones: at a
// resume, at a reload, and by `refresh`. Each edit is a reload, and so takes effect at one barrier.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "actors/coordinator/run.hpp"
#include "actors/coordinator/tables/file_watch.hpp"
#include "actors/coordinator/tables/tracked_tables.hpp"

namespace cep {

/// The tables of a graph, as a run holds them or is about to.
struct table_state {
  tracked_tables tables;
  table_versions versions;
  /// Null in a run without checkpoints.
  std::shared_ptr<const source_notes> notes;
};

/// Its members are called with `reloading` held, which its own thread takes too.
class table_keeper {
 public:
  table_keeper(std::mutex& reloading, run::warning_handler warn)
      : reloading_(reloading), warn_(warn ? std::move(warn) : log_warning) {}

  /// For the start. The rows that a feed's log holds may have been looked up in the checkpoint's
  /// table already, so an edit to that table is put off until they have been again.
  table_versions versions_to_start_with(const tracked_tables& tables,
                                        const checkpoint_store* checkpoints);
  /// For a reload.
  table_versions look_at(const tracked_tables& tables) const;
  /// Those that differ from what the run holds. It waits while one of them is still being read,
  /// and throws user_error if that takes long.
  std::set<std::string> await_edited(const table_versions& versions) const;

  /// The run has begun with these, or has switched to them. It outlives this.
  void adopt(run& running, table_state state);

 private:
  using steady = std::chrono::steady_clock;

  struct schedule {
    steady::time_point next;
    /// Whether its file has been saved since it was last looked at.
    bool was_saved = true;
    /// So that a lasting fault is told once.
    std::string complaint;
  };

  bool are_loaded(const std::set<std::string>& names) const;
  void keep(const std::stop_token& stop);
  void await_recovery(const std::stop_token& stop) const;
  void refresh_what_is_due(const std::stop_token& stop);
  bool take_in(const tracked_tables& tables, const std::stop_token& stop);

  std::mutex& reloading_;
  run::warning_handler warn_;
  run* run_ = nullptr;
  table_state held_;
  /// Those whose edits wait for the feeds to recover.
  tracked_tables put_off_;
  std::map<std::string, schedule> schedules_;
  std::optional<file_watch> watch_;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace cep
