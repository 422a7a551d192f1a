#include "actors/coordinator/checkpoints/resume_report.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/replay.hpp"

namespace cep {

std::uint64_t rows_read_by(std::string_view source, const snapshot& saved) {
  std::uint64_t rows = 0;
  for (const auto& [name, state] : saved) {
    if (owner_name(name) == source) rows += state.report.rows_read;
  }
  return rows;
}

resume_report report_resume(const wiring& actors, const snapshot& saved, reload_plan changes) {
  resume_report report{.changes = std::move(changes)};
  for (const graph_stage& source : actors.stages().stages()) {
    if (!source.inputs.empty() || !saved.contains(source.name)) continue;
    const std::string_view name = owner_name(source.name);
    // The instances of a source follow each other.
    if (!report.resumed_at.empty() && report.resumed_at.back().source == name) continue;
    // Rows that a replay still holds have not reached any query.
    std::uint64_t held = 0;
    for (const graph_stage& each : actors.stages().stages()) {
      if (owner_name(each.name) != name || each.plan.identity.role != stage_role::replay) continue;
      held = std::max(held, rows_held_by_replay(saved_of(saved, each.name).entries));
    }
    const std::uint64_t read = rows_read_by(name, saved);
    report.resumed_at.push_back({std::string(name), read - std::min(read, held)});
    report.rows_read += report.resumed_at.back().rows;
  }
  std::stable_sort(report.resumed_at.begin(), report.resumed_at.end(),
                   [](const auto& left, const auto& right) { return left.rows > right.rows; });
  return report;
}

bool resume_report::has_changes() const {
  return std::any_of(changes.begin(), changes.end(),
                     [](const stage_change& each) { return each.kind != change_kind::kept; });
}

std::string describe(const resume_report& report) {
  if (report.had_finished) {
    return "this run has already finished, so nothing is written again; remove its checkpoints to "
           "start over";
  }
  std::string text;
  for (const auto& [source, rows] : report.resumed_at) {
    text += fmt::format("{} row {} of {}", text.empty() ? "resumed at" : ",", rows, source);
  }
  if (text.empty()) text = "resumed at row 0";
  if (!report.has_changes()) return text;
  for (const std::string& line : describe(reload_report{report.changes})) text += "\n  " + line;
  return text;
}

}  // namespace cep
