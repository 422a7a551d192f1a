// A topology that runs, and can be read again and switched to while it does.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/cluster/cluster.hpp"
#include "actors/coordinator/checkpoints/resume_report.hpp"
#include "actors/coordinator/tables/source_files.hpp"
#include "actors/coordinator/tables/table_keeper.hpp"

namespace cep {

enum class reload_mode : std::uint8_t { apply, dry_run };

struct reload_outcome {
  std::chrono::system_clock::time_point when;
  bool took_effect = false;
  /// The report, or else the reason.
  std::string text;
};

/// Any thread may call any member.
class live_topology {
 public:
  /// Gives the topology as it is written now, overrides and all.
  using reader = std::function<topology()>;

  /// Reads, compiles and starts. `types` and what `options` points to must outlive this; types may
  /// be added between reloads. Throws what compile and run's constructor do. It calls
  /// `on_restore` before it begins to read a checkpoint, which may take long.
  live_topology(reader read, const registry& types, compile_options options,
                run::warning_handler warn = {}, cluster_options nodes = {},
                std::function<void()> on_restore = {});

  live_topology(const live_topology&) = delete;
  live_topology& operator=(const live_topology&) = delete;

  run& running() { return *run_; }

  /// Set if the run went on from a checkpoint.
  const std::optional<resume_report>& resumed() const { return resumed_; }
  bool takes_checkpoints() const { return checkpoints_ != nullptr; }

  /// See run::shut_down.
  void stop() { run_->shut_down(); }
  run_result wait() { return run_->wait(); }
  /// After wait: whether the last checkpoint holds all that the run has done.
  bool is_saved() const;

  /// Reads the topology again and switches to it; reloads take turns. If it throws user_error,
  /// nothing has changed. It throws run_error if a new input cannot be read or the run has ended.
  reload_report reload(reload_mode mode = reload_mode::apply);

  /// The topology's TOML and SQL files and those that its stages read, but not its sources' inputs.
  /// After a refused reload, those of the refused version too.
  std::vector<std::string> files() const;

  /// The version that runs.
  std::shared_ptr<const topology> written() const;
  /// Dry runs do not count.
  std::optional<reload_outcome> last_reload() const;

 private:
  reload_report switch_to_latest(reload_mode mode);
  cluster_compile compile_latest();
  checkpoint_setup checkpoints_for(const compiled_topology& compiled,
                                   const table_versions& versions) const;
  void open_checkpoints(const topology& written);
  void require_same_folder(const std::optional<checkpoint_settings>& next) const;
  void note_files(const std::vector<std::string>& paths);

  reader read_;
  const registry& types_;
  compile_options options_;
  run::warning_handler warn_;
  std::shared_ptr<cluster> cluster_;
  std::function<void()> on_restore_;

  std::mutex reloading_;
  source_memory sources_;
  /// Those of the latest compile that succeeded.
  std::vector<std::string> compiled_files_;
  std::shared_ptr<const topology> compiled_;

  mutable std::mutex files_mutex_;
  std::vector<std::string> files_;
  std::shared_ptr<const topology> written_;
  std::optional<reload_outcome> last_reload_;

  std::optional<resume_report> resumed_;
  std::shared_ptr<checkpoint_store> checkpoints_;
  source_files source_files_;
  std::unique_ptr<run> run_;
  /// After the run, since it has a thread that uses that.
  table_keeper tables_{reloading_, warn_};
};

}  // namespace cep
