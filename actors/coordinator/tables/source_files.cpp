#include "actors/coordinator/tables/source_files.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

source_files::source_files(const wiring& actors, const tracked_tables& tables) {
  for (const graph_stage& each : actors.stages().stages()) {
    if (!each.inputs.empty() || std::ranges::count(tables, each.name, &tracked_table::name) > 0)
      continue;
    for (const std::string& path : each.plan.files_read) {
      std::error_code unknown;
      if (!std::filesystem::is_regular_file(path, unknown)) continue;
      const auto written = std::filesystem::last_write_time(path, unknown);
      auto& latest = last_written_.try_emplace(each.name, written).first->second;
      latest = std::max(latest, written);
    }
  }
}

std::vector<std::string> source_files::succeed(const source_files& before,
                                               const reload_plan& changes,
                                               const std::set<std::string>& finished) {
  std::vector<std::string> warnings;
  for (const stage_change& each : changes) {
    const auto now = last_written_.find(each.name);
    const auto then = before.last_written_.find(each.name);
    if (!each.keeps_state() || now == last_written_.end() || then == before.last_written_.end())
      continue;
    if (std::exchange(now->second, then->second) == then->second || !finished.contains(each.name))
      continue;
    warnings.push_back("the input of " + in_quotes(each.name) +
                       " has changed and is not read again, since it is not only a table that "
                       "rows are looked up in; to read it, give the source a new name");
  }
  return warnings;
}

}  // namespace cep
