#include "libcep/migration/reload_plan.hpp"

#include <array>
#include <map>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/migration/carry_over.hpp"
#include "libcep/migration/warnings.hpp"

namespace cep {

std::string_view to_string(change_kind kind) {
  constexpr std::array<std::string_view, 6> names = {"kept",  "changed", "moved",
                                                     "reset", "added",   "removed"};
  return names[static_cast<std::size_t>(kind)];
}

reload_plan plan_reload(const wiring& before, const placement& threads_before, const wiring& after,
                        const placement& threads_after) {
  return graph_change(specs_of(before, threads_before), specs_of(after, threads_after)).plan();
}

migrated_state migrate(snapshot saved, const reload_plan& plan, const wiring& before,
                       const wiring& after) {
  const forwarded_by_stage forwarded = forward_waiting_rows(before, saved);
  return migrate({specs_of(before), specs_of(after), plan}, std::move(saved), forwarded,
                 mapper_of(after));
}

snapshot carry_over(snapshot saved, const reload_plan& plan, const wiring& before,
                    const wiring& after) {
  return migrate(std::move(saved), plan, before, after).saved;
}

std::vector<std::string> reload_warnings(const reload_plan& plan, const wiring& before,
                                         const wiring& after) {
  return warnings_of({specs_of(before), specs_of(after), plan});
}

std::vector<std::string> starved_stages(const reload_plan& plan, const wiring& before,
                                        const wiring& after,
                                        const std::set<std::string>& finished) {
  return starved_stages({specs_of(before), specs_of(after), plan}, finished);
}

std::vector<std::string> describe(const reload_report& report) {
  std::map<change_kind, std::vector<std::string>> names;
  for (const stage_change& change : report.changes) {
    names[change.kind].push_back(change.name +
                                 (change.detail.empty() ? "" : " (" + change.detail + ")"));
  }
  std::vector<std::string> lines;
  lines.reserve(names.size() + report.switched_at.size());
  for (const auto& [kind, stages] : names) {
    lines.push_back(std::string(to_string(kind)) + ": " + absl::StrJoin(stages, ", "));
  }
  for (const auto& [source, rows] : report.switched_at) {
    lines.push_back("switched after row " + std::to_string(rows) + " of " + source);
  }
  for (const std::string& warning : report.warnings) lines.push_back("warning: " + warning);
  return lines;
}

}  // namespace cep
