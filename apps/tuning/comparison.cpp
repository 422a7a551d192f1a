#include "apps/tuning/comparison.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

template <class Figure>
sample_summary summarise_runs(const std::vector<benchmark_result>& runs, Figure figure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const benchmark_result& run : runs) values.push_back(std::invoke(figure, run));
  return summarise(std::move(values));
}

benchmark_result typical_of(std::vector<benchmark_result> runs) {
  std::sort(runs.begin(), runs.end(),
            [](const benchmark_result& left, const benchmark_result& right) {
              return left.seconds < right.seconds;
            });
  benchmark_result typical = runs[runs.size() / 2];
  typical.cpu_seconds = summarise_runs(runs, &benchmark_result::cpu_seconds).median;
  for (const benchmark_result& run : runs) {
    typical.peak_bytes = std::max(typical.peak_bytes, run.peak_bytes);
  }
  return typical;
}

compared_placement sum_up(const measured_placement& measured) {
  compared_placement row{
      .name = measured.name,
      .events_per_second = summarise_runs(measured.runs, &benchmark_result::events_per_second),
      .typical = typical_of(measured.runs)};
  const double base =
      summarise_runs(measured.one_thread_runs, &benchmark_result::events_per_second).median;
  row.speedup = base > 0 ? row.events_per_second.median / base : 0;
  if (measured.paced) {
    row.row_latency = measured.paced->row_latency;
    row.result_latency = measured.paced->result_latency;
  }
  return row;
}

const benchmark_result* run_without_hash(const std::vector<benchmark_result>& runs,
                                         const std::string& hash) {
  const auto found = std::find_if(runs.begin(), runs.end(), [&](const benchmark_result& run) {
    return run.output_hash != hash;
  });
  return found == runs.end() ? nullptr : &*found;
}

/// Empty if the hash is as it should be.
std::string hash_fault(const measured_placement& measured, const compared_placement& row,
                       const compared_placement* to_equal) {
  const std::string& hash = row.typical.output_hash;
  const auto fault = [&](const std::string& other, const std::string& its_hash) {
    return fmt::format("the output of {} (hash {}) differs from that of {} (hash {})",
                       printable(row.name), hash, other, its_hash);
  };
  if (const auto* odd = run_without_hash(measured.runs, hash)) {
    return fault("another of its runs", odd->output_hash);
  }
  if (const auto* odd = run_without_hash(measured.one_thread_runs, hash)) {
    return fault("the same work on one thread", odd->output_hash);
  }
  if (to_equal == nullptr || to_equal->typical.output_hash == hash) return {};
  return fault(printable(to_equal->name), to_equal->typical.output_hash) +
         "; if they are meant to compute different things, give --mixed";
}

standing standing_of(const compared_placement& row, const std::vector<compared_placement>& all) {
  const compared_placement* rival = nullptr;
  for (const compared_placement& other : all) {
    if (&other == &row || other.typical.output_hash != row.typical.output_hash) continue;
    if (rival == nullptr || other.events_per_second.median > rival->events_per_second.median) {
      rival = &other;
    }
  }
  if (rival == nullptr) return standing::alone;
  if (is_tie(row.events_per_second, rival->events_per_second)) return standing::tie;
  return row.events_per_second.median > rival->events_per_second.median ? standing::fastest
                                                                        : standing::slower;
}

}  // namespace

std::string_view to_string(standing place) {
  static constexpr std::array<std::string_view, 4> names{"alone", "fastest", "tie", "slower"};
  return names[static_cast<std::size_t>(place)];
}

bool comparison::shows_result_latency() const {
  return std::any_of(placements.begin(), placements.end(),
                     [](const compared_placement& each) { return each.typical.nodes > 0; });
}

comparison compare(const std::vector<measured_placement>& measured, double paced_rate, bool mixed) {
  comparison found{.paced_rate = paced_rate};
  for (const measured_placement& each : measured) found.placements.push_back(sum_up(each));
  for (std::size_t i = 0; i < measured.size(); ++i) {
    compared_placement& row = found.placements[i];
    row.place = standing_of(row, found.placements);
    std::string fault = hash_fault(measured[i], row, mixed ? nullptr : &found.placements.front());
    row.hash_agrees = fault.empty();
    if (!row.hash_agrees) found.failures.push_back(std::move(fault));
  }
  return found;
}

}  // namespace cep
