#include "apps/cli/run_summary.hpp"

#include <fmt/core.h>

namespace cep::cli {
namespace {

std::string rounded(double count) {
  return count < 1e6 ? fmt::format("{:.0f}", count) : fmt::format("{:.2f} M", count / 1e6);
}

}  // namespace

std::vector<std::string> describe_counts(const run_result& result, bool losses_only) {
  std::vector<std::string> lines;
  for (const owner_report& owner : result.reports) {
    const stage_report& counts = owner.report;
    const bool lost_rows = counts.rows_late + counts.rows_rejected + counts.rows_dropped > 0;
    if (losses_only && !lost_rows) continue;
    std::string losses =
        fmt::format("{} late, {} rejected", counts.rows_late, counts.rows_rejected);
    if (counts.rows_dropped > 0) losses += fmt::format(", {} dropped", counts.rows_dropped);
    if (owner.is_source || counts.rows_read > 0) {
      lines.push_back(fmt::format("{}: {} rows read, {}", owner.name, counts.rows_read, losses));
    } else if (lost_rows) {
      lines.push_back(owner.name + ": " + losses);
    }
    for (const std::string& note : counts.notes) lines.push_back(owner.name + ": " + note);
  }
  return lines;
}

std::string describe_speed(const run_result& result, std::uint64_t earlier_rows,
                           std::chrono::duration<double> elapsed) {
  double events = -static_cast<double>(earlier_rows);
  for (const owner_report& owner : result.reports) {
    if (owner.is_source) events += static_cast<double>(owner.report.rows_read);
  }
  return fmt::format("{} event{} in {:.2f} s, {} events a second", rounded(events),
                     events == 1 ? "" : "s", elapsed.count(), rounded(events / elapsed.count()));
}

}  // namespace cep::cli
