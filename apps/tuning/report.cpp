#include "apps/tuning/report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/formats/json_string.hpp"

namespace cep {
namespace {

std::string latency_json(const latency_figures& figures) {
  if (figures.samples == 0) return "null";
  return fmt::format(R"({{"samples":{},"p50_us":{:.1f},"p99_us":{:.1f},"max_us":{:.1f}}})",
                     figures.samples, figures.median / 1e3, figures.p99 / 1e3, figures.most / 1e3);
}

std::string placement_json(const compared_placement& row, double paced_rate) {
  const benchmark_result& run = row.typical;
  const sample_summary& speed = row.events_per_second;
  return fmt::format(
             R"({{"topology":{},"events_per_second":{:.0f},"least_events_per_second":{:.0f},)"
             R"("most_events_per_second":{:.0f},"runs":{},"events":{},"speedup":{:.3f},)"
             R"("standing":"{}","threads":{},"nodes":{},)",
             json_string(row.name), speed.median, speed.least, speed.most, speed.count, run.events,
             row.speedup, to_string(row.place), run.threads.size(), run.nodes) +
         fmt::format(R"("latency_rate":{},"row_latency":{},"result_latency":{},)",
                     paced_rate > 0 ? fmt::format("{}", paced_rate) : "null",
                     latency_json(row.row_latency), latency_json(row.result_latency)) +
         fmt::format(R"("cpu_seconds":{:.4f},"peak_memory_bytes":{},"bottleneck":{},)"
                     R"("bottleneck_busy":{:.3f},"output_bytes":{},"output_hash":"{}",)"
                     R"("hash_agrees":{}}})",
                     run.cpu_seconds, run.peak_bytes, json_string(run.bottleneck),
                     run.bottleneck_busy, run.output_bytes, run.output_hash, row.hash_agrees);
}

}  // namespace

text_table report_table(const comparison& found) {
  text_table table{{{"topology", "threads", "events/s", "spread", "vs 1", "standing", "p50", "p99",
                     "CPU", "memory", "bottleneck", "output hash"}},
                   "lrrrrlrrrrll"};
  for (const compared_placement& row : found.placements) {
    const benchmark_result& run = row.typical;
    const latency_figures& latency = found.latency_shown(row);
    const auto waited = [&](double nanos) { return latency.samples > 0 ? nanos_text(nanos) : "-"; };
    table.rows.push_back(
        {row.name, std::to_string(run.threads.size()), rate_text(row.events_per_second.median),
         row.events_per_second.count > 1
             ? fmt::format("±{:.0f}%", 100 * row.events_per_second.spread())
             : "-",
         fmt::format("{:.2f}x", row.speedup),
         row.place == standing::alone ? "-" : std::string(to_string(row.place)),
         waited(latency.median), waited(latency.p99), fmt::format("{:.2f} s", run.cpu_seconds),
         megabytes_text(static_cast<double>(run.peak_bytes)),
         fmt::format("{} {:.0f}%", run.bottleneck, 100 * run.bottleneck_busy),
         run.output_hash + (row.hash_agrees ? "" : " DIFFERS")});
  }
  return table;
}

std::vector<std::string> report_notes(const comparison& found) {
  const auto& rows = found.placements;
  const std::size_t runs = rows.back().events_per_second.count;
  std::vector<std::string> notes{
      runs < 3 ? "With fewer than 3 runs, no difference in speed can be told from noise."
               : fmt::format("Speed is the median of {} runs after a warm-up, and the spread is "
                             "half their range. A tie is inside the noise.",
                             runs)};
  if (found.paced_rate > 0) {
    notes.push_back(fmt::format(
        "Latency is at {} rows a second, from when a row was due until {}.", found.paced_rate,
        found.shows_result_latency() ? "the results that it completed were formatted on this host"
                                     : "every actor had handled it"));
    constexpr std::uint64_t samples_for_p99 = 100;
    if (std::any_of(rows.begin(), rows.end(), [&](const compared_placement& row) {
          return found.latency_shown(row).samples < samples_for_p99;
        })) {
      notes.emplace_back(
          "Some latencies rest on under 100 samples; raise --rate, or give more input.");
    }
  }
  if (std::any_of(rows.begin(), rows.end(),
                  [](const compared_placement& row) { return row.typical.seconds < 0.1; })) {
    notes.emplace_back("Some runs took under 0.1 s; a larger input gives steadier figures.");
  }
  if (std::all_of(rows.begin(), rows.end(),
                  [](const compared_placement& row) { return row.typical.output_bytes == 0; })) {
    notes.emplace_back("There was no output, so the hashes prove nothing.");
  } else if (found.failures.empty()) {
    notes.emplace_back("Every run gave the same bytes as the same work on one thread.");
  }
  return notes;
}

std::string report_as_text(const comparison& found) {
  std::string text = lay_out(report_table(found)) + "\n";
  for (const std::string& note : report_notes(found)) text += note + "\n";
  return text;
}

std::string report_as_json_lines(const comparison& found) {
  std::string text;
  for (const compared_placement& row : found.placements) {
    text += placement_json(row, found.paced_rate) + "\n";
  }
  return text;
}

}  // namespace cep
