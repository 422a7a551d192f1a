// Measures the checkpoints of a large GROUP BY, one a second while 1% of the keys change: how long
// rows wait, memory, bytes written, an idle run and a restore. The run is killed and resumed, and
// its totals are then checked. Run it on a quiet machine: cep_state [KEYS] [PROGRAM]
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "bench/live_run.hpp"

namespace {

using namespace cep::bench;

constexpr int steady_checkpoints = 4;
constexpr auto idle_time = 3s;
constexpr std::int64_t ticks_in_second = 1s / tick;

std::string checkpoints_every(std::string_view period) {
  return fmt::format("[checkpoints]\ndir = 'state'\nevery = '{}'\n", period);
}

/// The sizes of the folder's files whose names begin so, by their names.
std::map<std::string, std::uintmax_t> files_in(const fs::path& folder, std::string_view prefix) {
  std::map<std::string, std::uintmax_t> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    std::error_code pruned;
    const std::uintmax_t size = entry.file_size(pruned);
    const std::string name = entry.path().filename();
    if (!pruned && name.starts_with(prefix)) files[name] = size;
  }
  return files;
}

/// Watches a checkpoint folder, and adds up what is written to it, but for the feed log.
class folder_watch {
 public:
  explicit folder_watch(fs::path folder) : folder_(std::move(folder)) { look(); }

  void look() {
    for (const std::string_view prefix : {"checkpoint-", "state-"}) {
      for (const auto& [name, size] : files_in(folder_, prefix)) {
        const auto [known, is_new] = sizes_.try_emplace(name, 0);
        if (is_new) ++(prefix == "state-" ? logs : checkpoints);
        megabytes += static_cast<double>(size - std::exchange(known->second, size)) / 1e6;
      }
    }
  }

  int checkpoints = 0;
  int logs = 0;
  double megabytes = 0;

 private:
  fs::path folder_;
  std::map<std::string, std::uintmax_t> sizes_;
};

double cpu_milliseconds(pid_t process) {
  double nanoseconds = 0;
  for (const auto& task : fs::directory_iterator(fmt::format("/proc/{}/task", process))) {
    double own = 0;
    std::ifstream(task.path() / "schedstat") >> own;
    nanoseconds += own;
  }
  return nanoseconds / 1e6;
}

void print_idle(const live_run& run, std::string_view name) {
  const double before = cpu_milliseconds(run.id());
  std::this_thread::sleep_for(idle_time);
  const double used = cpu_milliseconds(run.id()) - before;
  fmt::print("{:<28}{:.2f}% of a core\n", name, 100 * used / millis(idle_time).count());
}

struct workload {
  fs::path program;
  fs::path folder;
  std::int64_t keys;

  fs::path topology() const { return folder / "state.toml"; }
  /// For 1% of the keys to change in a second.
  std::int64_t updates_in_tick() const {
    return std::max<std::int64_t>(keys / 100 / ticks_in_second, 1);
  }
};

/// Gives the peak of memory.
double measure_without_checkpoints(const workload& work) {
  write_topology(work.topology(), {});
  live_run run(work.program, work.topology(), work.keys);
  run.send_first_rows(work.keys);
  // The first stretch waits behind those rows.
  run.tick_until([] { return true; });
  const stretch seen = run.tick_until([] { return true; }, work.updates_in_tick());
  const double peak = run.memory_mb("VmHWM:");
  fmt::print("{:<28}rows wait {:.1f} ms; peak {:.0f} MiB, {:.1f} bytes for each key\n",
             "without checkpoints", seen.longest_wait.count(), peak,
             peak * (1U << 20U) / static_cast<double>(work.keys));
  print_idle(run, "  idle");
  return peak;
}

/// Gives the number of updates.
std::int64_t measure_checkpoints(const workload& work, double plain_peak) {
  write_topology(work.topology(), {}, checkpoints_every("1h"));
  live_run run(work.program, work.topology(), work.keys);
  run.send_first_rows(work.keys);
  run.tick_until([] { return true; });

  folder_watch watch(work.folder / "state");
  const auto measure = [&](std::string_view name, const auto& is_done) {
    const folder_watch before = watch;
    const stretch seen = run.tick_until(
        [&] {
          watch.look();
          return is_done(before);
        },
        work.updates_in_tick());
    fmt::print("{:<28}rows wait {:.1f} ms; {:.2f} MB in {} checkpoints\n", name,
               seen.longest_wait.count(), watch.megabytes - before.megabytes,
               watch.checkpoints - before.checkpoints);
    std::fflush(stdout);
  };
  // A reload is followed at once by a checkpoint, which is the first to hold any keys.
  write_topology(work.topology(), {}, checkpoints_every("1s"));
  ::kill(run.id(), SIGHUP);
  measure("the first checkpoint",
          [&](const folder_watch& before) { return watch.checkpoints > before.checkpoints; });
  measure("1% change each second", [&](const folder_watch& before) {
    return watch.checkpoints >= before.checkpoints + steady_checkpoints;
  });
  // A log is compacted once every key has changed, which would take 100 seconds.
  run.send_updates(work.keys * 98 / 100);
  run.tick_until([] { return true; });
  watch.look();
  std::optional<int> rewritten_at;
  measure("until a compaction", [&](const folder_watch& before) {
    if (!rewritten_at && watch.logs > before.logs) rewritten_at = watch.checkpoints;
    // A program that has no logs writes all keys each time.
    if (watch.logs == 0) return watch.checkpoints > before.checkpoints;
    return rewritten_at && watch.checkpoints > *rewritten_at;
  });

  // The last rows are still to be saved.
  std::this_thread::sleep_for(idle_time);
  watch.look();
  const double written = watch.megabytes;
  print_idle(run, "  idle");
  watch.look();
  fmt::print("{:<28}{:.0f} bytes written\n", "", (watch.megabytes - written) * 1e6);
  const double peak = run.memory_mb("VmHWM:");
  fmt::print("{:<28}{:.0f} MiB, {:.2f} times that without\n", "peak", peak, peak / plain_peak);
  return run.updates();
}

void measure_restore(const workload& work, std::int64_t updates) {
  const auto start = steady::now();
  live_run run(work.program, work.topology(), work.keys);
  run.await_message("resumed at row");
  fmt::print("{:<28}{:.0f} ms; peak {:.0f} MiB\n", "restore after kill -9",
             millis(steady::now() - start).count(), run.memory_mb("VmHWM:"));
  run.finish();
  check_totals(work.folder / "totals.csv", work.keys, updates, false);
}

}  // namespace

int main(int count, char** words) {
  const std::int64_t keys = count > 1 ? whole_number(words[1]).value_or(0) : 5'000'000;
  if (count > 3 || keys < 1) {
    fmt::print(stderr, "usage: cep_state [KEYS] [PROGRAM]\n");
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  return in_scratch_folder([&](const fs::path& folder) {
    const workload work{count > 2 ? fs::path(words[2]) : built_cep(), folder, keys};
    measure_restore(work, measure_checkpoints(work, measure_without_checkpoints(work)));
    fmt::print("the totals of all {} keys are right\n", keys);
  });
}
