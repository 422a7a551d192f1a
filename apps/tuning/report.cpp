#include "apps/tuning/report.hpp"

#include <algorithm>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "actors/server/json_text.hpp"

namespace cep {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

boost::json::value latency_json(const latency_figures& figures) {
  if (figures.samples == 0) return nullptr;
  return boost::json::object{{"samples", figures.samples},
                             {"p50_us", rounded(figures.median / 1e3, 1)},
                             {"p99_us", rounded(figures.p99 / 1e3, 1)},
                             {"max_us", rounded(figures.most / 1e3, 1)}};
}

boost::json::object placement_json(const compared_placement& row, double paced_rate) {
  const benchmark_result& run = row.typical;
  const sample_summary& speed = row.events_per_second;
  const auto whole = [](double rate) { return integer_if_whole(rounded(rate, 0)); };
  return {{"topology", row.name},
          {"events_per_second", whole(speed.median)},
          {"least_events_per_second", whole(speed.least)},
          {"most_events_per_second", whole(speed.most)},
          {"runs", speed.count},
          {"events", run.events},
          {"speedup", rounded(row.speedup, 3)},
          {"standing", to_string(row.place)},
          {"threads", run.threads.size()},
          {"nodes", run.nodes},
          {"latency_rate", paced_rate > 0 ? integer_if_whole(paced_rate) : boost::json::value()},
          {"row_latency", latency_json(row.row_latency)},
          {"result_latency", latency_json(row.result_latency)},
          {"cpu_seconds", rounded(run.cpu_seconds, 4)},
          {"peak_memory_bytes", run.peak_bytes},
          {"bottleneck", run.bottleneck},
          {"bottleneck_busy", rounded(run.bottleneck_busy, 3)},
          {"output_bytes", run.output_bytes},
          {"output_hash", run.output_hash},
          {"hash_agrees", row.hash_agrees}};
}

}  // namespace

std::string rate_text(double per_second) {
  if (per_second >= 999'500) return three_digits(per_second / 1e6) + " M";
  if (per_second >= 999.5) return three_digits(per_second / 1e3) + " k";
  return fmt::format("{:.0f}", per_second);
}

std::string nanos_text(double nanos) {
  if (nanos >= 999.5e6) return three_digits(nanos / 1e9) + " s";
  if (nanos >= 999.5e3) return three_digits(nanos / 1e6) + " ms";
  if (nanos >= 999.5) return three_digits(nanos / 1e3) + " us";
  return three_digits(nanos) + " ns";
}

std::string megabytes_text(double bytes) { return fmt::format("{:.0f} MB", bytes / 1e6); }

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
    text += json_text(placement_json(row, found.paced_rate)) + "\n";
  }
  return text;
}

}  // namespace cep
