// Measures a reload that keeps a large GROUP BY: how long the rows of a second query wait, and how
// memory grows. Each edit gets a run of its own, whose totals are then checked.
// Run it on a quiet machine: cep_reload [KEYS] [PROGRAM]
#include <csignal>
#include <cstdio>

#include "bench/live_run.hpp"

namespace {

using namespace cep::bench;

void measure(const fs::path& program, const fs::path& folder, std::int64_t keys,
             std::string_view name, const filters& edited) {
  const fs::path topology = folder / "reload.toml";
  write_topology(topology, {});
  live_run run(program, topology, keys);
  run.send_first_rows(keys);
  // The first stretch waits behind those rows.
  run.tick_until([] { return true; });
  const stretch before = run.tick_until([] { return true; });
  const double peak_before = run.memory_mb("VmHWM:");

  write_topology(topology, edited);
  const stretch across = run.reload();
  const double peak_after = run.memory_mb("VmHWM:");

  // This row shows which filter is in force.
  run.send_first_rows(1);
  run.finish();
  check_totals(folder / "totals.csv", keys, run.updates(), edited.totals == filters().totals);
  fmt::print("{:<18}{:>9.1f}{:>9.1f}{:>9.0f}{:>9.0f}{:>7.2f}x{:>9.0f}{:>9.0f}{:>7.2f}x\n", name,
             before.longest_wait.count(), across.longest_wait.count(), peak_before, peak_after,
             peak_after / peak_before, before.resident_mb, across.resident_mb,
             across.resident_mb / before.resident_mb);
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** words) {
  const std::int64_t keys = count > 1 ? whole_number(words[1]).value_or(0) : 5'000'000;
  if (count > 3 || keys < 1) {
    fmt::print(stderr, "usage: cep_reload [KEYS] [PROGRAM]\n");
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  return in_scratch_folder([&](const fs::path& folder) {
    const fs::path program = count > 2 ? fs::path(words[2]) : built_cep();
    fmt::print("{:<18}{:>18}{:>18}{:>26}\n", "", "longest wait, ms", "peak, MB", "resident, MB");
    fmt::print("{0:<18}{1:>9}{2:>9}{1:>9}{3:>9}{1:>17}{2:>9}\n", "edit", "before", "across",
               "after");
    std::fflush(stdout);
    measure(program, folder, keys, "the other query", {.timed = "v <= 0"});
    measure(program, folder, keys, "its own filter", {.totals = "v > 1"});
    fmt::print("the totals of all {} keys are right\n", keys);
  });
}
