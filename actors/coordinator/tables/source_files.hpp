// The files of a graph's sources as they were when they were read, to tell of the edits that a
// reload cannot take in.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/coordinator/tables/tracked_tables.hpp"
#include "libcep/migration/reload_plan.hpp"

namespace cep {

class source_files {
 public:
  source_files() = default;
  /// As they are now, but for the tables whose edits are taken in.
  source_files(const wiring& actors, const tracked_tables& tables);

  /// After a reload to this graph. Gives a warning for each source that it has kept, that had
  /// `finished`, and whose files have been written since.
  std::vector<std::string> succeed(const source_files& before, const reload_plan& changes,
                                   const std::set<std::string>& finished);

 private:
  /// By source.
  std::map<std::string, std::filesystem::file_time_type> last_written_;
};

}  // namespace cep
