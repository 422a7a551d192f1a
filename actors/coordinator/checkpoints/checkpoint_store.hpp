// Turns what a run saves into checkpoints, and checkpoints into where a run begins.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/coordinator/checkpoints/checkpoint_folder.hpp"
#include "actors/coordinator/checkpoints/file_ledger.hpp"
#include "actors/coordinator/checkpoints/resume_report.hpp"
#include "actors/coordinator/run.hpp"
#include "actors/coordinator/tables/tracked_tables.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/source_memory.hpp"

namespace cep {

struct resumption {
  starting_point from;
  resume_report report;
};

/// What checkpoints record of the sources of one graph.
struct source_notes {
  source_records records;
};

/// Of the sources of the latest compile.
std::shared_ptr<const source_notes> note_sources(const source_memory& sources,
                                                 const table_versions& versions);

/// A checkpoint is taken in three steps: draft, settle and commit. One thread may be in settle or
/// commit while another is in note_files; no other calls may overlap.
class checkpoint_store {
 public:
  /// Takes the folder, and reads the newest checkpoint, if there is one, after calling
  /// `before_reading`. Throws user_error if it cannot.
  checkpoint_store(checkpoint_settings chosen, run::warning_handler warn,
                   const std::function<void()>& before_reading);

  const std::string& folder() const { return settings_.folder; }
  const checkpoint_settings& chosen() const { return settings_; }

  /// A source_memory::informant, for the compile that comes before resume.
  std::optional<std::string> recall(const stage_setup& source) const;
  /// Until resume: whether the run to be resumed had finished.
  bool recalls_the_end() const { return newest_ && newest_->has_finished(); }

  /// Until resume: the versions of its look-up tables, and whether one of its stages had finished.
  table_versions recall_versions() const;
  bool recalls_finished(const std::string& stage_name) const {
    return newest_ && saved_of(newest_->saved, stage_name).finished;
  }

  /// See checkpoint::has_inexact_decimals.
  bool has_inexact_decimals() const { return has_inexact_decimals_; }

  /// The newest whole checkpoint, carried over to this graph; nothing if there is none. Throws
  /// user_error if the graph cannot go on from it.
  std::optional<resumption> resume(const wiring& actors, const placement& threads,
                                   const source_memory& sources, const table_versions& versions,
                                   bool is_strict);
  /// As resume, for a run that has lost a node. With no checkpoint, it gives the very start.
  starting_point go_back(const wiring& actors, const placement& threads,
                         const source_notes& sources);

  /// For each graph that starts.
  void note_files(const wiring& actors) { files_.add(actors); }

  /// Looks at the run's files, so no reload may come between the barrier and this.
  void draft(saved_run state);
  /// Writes the draft's logs, encodes it, and waits until what it counts on is true: see
  /// state_writer::before_commit.
  void settle();
  /// Throws run_error if the checkpoint cannot be written.
  void commit();

 private:
  void write_logs();
  resumption carry_over_to(checkpoint from, const wiring& actors, const placement& threads,
                           const table_versions& versions, bool is_strict);

  checkpoint_settings settings_;
  run::warning_handler warn_;
  checkpoint_folder folder_;
  /// Read ahead of resume.
  std::optional<checkpoint> newest_;
  bool has_inexact_decimals_ = false;
  file_ledger files_;

  checkpoint draft_;
  std::vector<std::function<void()>> to_settle_;
  std::string settled_bytes_;
  log_records settled_logs_;
  /// The logs of the draft, and of the last checkpoint that this run committed.
  std::map<log_id, log_record> drafted_logs_;
  std::map<log_id, log_record> committed_logs_;
  /// Of the last that was written, so that an idle run leaves the disk alone.
  std::optional<std::uint64_t> last_checksum_;
};

}  // namespace cep
