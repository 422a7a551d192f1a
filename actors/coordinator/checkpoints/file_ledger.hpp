// The files of a run, as its checkpoints record them. A stage vouches for the file that it has
// open; this does for those whose stages have finished or been removed, unless they are on a node.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "libcep/migration/checkpoint.hpp"

namespace cep {

class file_ledger {
 public:
  /// `folder` holds the checkpoints, and exists.
  explicit file_ledger(const std::filesystem::path& folder);

  /// Has the checkpoint name its files as this graph does, and takes over its records.
  void adopt(checkpoint& from, const wiring& actors);

  /// Throws user_error, at `where`, if a file that the graph reads or writes is not as it was left.
  /// `saved` is what the graph loads. Gives the files that sinks with no state there are to add to,
  /// each cut back to its recorded length. The stages that `excused` names may read what has
  /// changed.
  std::set<std::string> prepare(const wiring& actors, const placement& threads,
                                const snapshot& saved, const std::set<std::string>& excused,
                                const location& where) const;

  /// Notes the files of a graph that has started.
  void add(const wiring& actors);

  /// The records for a checkpoint of this state.
  const file_records& update(const wiring& actors, const placement& threads, const snapshot& saved);

 private:
  std::string place_of(const std::string& path) const;
  file_record& record_of(const std::string& path);

  std::filesystem::path folder_;
  file_records records_;
};

}  // namespace cep
