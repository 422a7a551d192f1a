#include "apps/tuning/benchmark_run.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include <fmt/core.h>
#include <sys/prctl.h>

#include "actors/coordinator/run.hpp"
#include "apps/tuning/benchmark_topology.hpp"
#include "apps/tuning/hash_sink.hpp"
#include "apps/tuning/packing.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/sink_role.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr auto progress_interval = 100ms;
/// For the threads to start before the first row is due.
constexpr duration paced_lead = 50ms;
/// Across hosts, the lead-in may take this many times as long as it did on one thread.
constexpr int lead_in_allowance = 5;

void note_loads(const run_status& status, const placement& threads, benchmark_result& found) {
  double busiest_thread = -1;
  for (const thread_plan& thread : threads) {
    const auto share = [&](actor_id id) {
      return std::chrono::duration<double>(status.states.at(index_of(id)).busy).count() /
             found.seconds;
    };
    double busy = 0;
    for (const actor_id id : thread.actors) busy += share(id);
    found.threads.push_back({thread.name, busy});
    if (busy <= busiest_thread) continue;
    busiest_thread = busy;
    const actor_id busiest = *std::max_element(
        thread.actors.begin(), thread.actors.end(),
        [&](actor_id left, actor_id right) { return share(left) < share(right); });
    found.bottleneck = status.actors->at(busiest).name;
    found.bottleneck_busy = share(busiest);
  }
  found.nodes = nodes_in(threads).size();
}

}  // namespace

bool reads_here(const compiled_topology& compiled) {
  const auto is_source = [&](actor_id id) { return compiled.actors.at(id).incoming.empty(); };
  return std::all_of(compiled.threads.begin(), compiled.threads.end(), [&](const auto& thread) {
    return thread.node.empty() ||
           std::none_of(thread.actors.begin(), thread.actors.end(), is_source);
  });
}

benchmark_runner::benchmark_runner(const registry& types, compile_options options,
                                   cluster_options nodes,
                                   const std::optional<std::string>& replayed)
    : types_(benchmark_types(types, replayed)),
      options_(std::move(options)),
      nodes_(std::move(nodes)),
      is_replay_(replayed.has_value()) {}

compiled_topology benchmark_runner::check(
    const topology& written, const std::function<void(const diagnostic&)>& warn) const {
  compile_options options = options_;
  options.warn = warn;
  compiled_topology compiled = compile(written, types_, options);
  if (is_replay_ && !compiled.cluster.nodes.empty()) {
    throw user_error("--replay cannot measure a topology that has nodes", {},
                     "write the feed to a file with `cep run --replay`, and give that with --from");
  }
  for (const graph_stage& each : compiled.actors.stages().stages()) {
    if (each.plan.files_written.empty()) continue;
    throw user_error(fmt::format("{} writes {} itself, and a benchmark run must write nothing",
                                 in_quotes(each.name), in_quotes(each.plan.files_written.front())));
  }
  return compiled;
}

benchmark_result benchmark_runner::run_fitted(const topology& written, const instruments& fitted,
                                              const progress_sink& progress) const {
  const run::warning_handler unheard = [](const std::string&) {};
  source_memory sources;
  const auto hosts = std::make_shared<cluster>(nodes_, unheard);
  auto [compiled, on_nodes] = hosts->compile(written, types_, sources, options_);
  wiring actors = instrumented(compiled.actors, fitted);
  auto started = std::chrono::steady_clock::now();
  run running(std::move(actors), compiled.threads, compiled.options, unheard, {},
              std::move(on_nodes));
  // The nodes have only now compiled the topology, which is not timed here either.
  if (!compiled.cluster.nodes.empty()) started = std::chrono::steady_clock::now();
  while (!running.wait_for(progress_interval)) {
    if (const auto share = progress ? running.progress() : std::nullopt) progress(*share);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  const run_result result = running.wait();
  if (!result.succeeded()) throw run_error(result.failures.front());
  const output_digest digest = digest_of(result);
  benchmark_result found{.events = events_in(result),
                         .seconds = elapsed.count(),
                         .output_hash = digest.hash,
                         .output_bytes = digest.bytes};
  note_loads(running.status(), compiled.threads, found);
  return found;
}

benchmark_result benchmark_runner::run_paced(const topology& written,
                                             const benchmark_plan& plan) const {
  const compiled_topology compiled = check(written);
  const profiling_result script = run_profiled(compiled, plan);
  // By default a timer may fire 50 us late, which is more than many topologies take.
  ::prctl(PR_SET_TIMERSLACK, 1UL);
  starting_gun gun(paced_lead + lead_in_allowance * script.lead_in);
  const auto throttle_for = [&](const stage_context& context) -> std::shared_ptr<throttle> {
    const std::uint64_t end = cut_of(script.sample, context.name);
    const auto releases = script.releases.find(context.name);
    if (releases == script.releases.end()) return std::make_shared<throttle>(end);
    return std::make_shared<timed_throttle>(end, releases->second, gun, context.wake);
  };
  progress_logs logs;
  benchmark_result found =
      run_fitted(written, {throttle_for, &logs, [&gun] { return gun.elapsed().count(); }}, {});

  std::vector<watched_actor> all;
  std::vector<watched_actor> sinks;
  for (const wired_actor& actor : compiled.actors.actors()) {
    const auto log = logs.find(actor.name);
    if (log == logs.end()) continue;
    all.push_back({&script.logs.at(actor.name), &log->second});
    if (is_sink(compiled.actors.stages().at(actor.stage).plan)) sinks.push_back(all.back());
  }
  if (found.nodes == 0) found.row_latency = latency_of(all, script.due);
  found.result_latency = latency_of(sinks, script.due);
  return found;
}

benchmark_result benchmark_runner::run_here(const topology& written, const benchmark_plan& plan,
                                            const progress_sink& progress) const {
  if (plan.rate > 0) return run_paced(written, plan);
  const auto throttle_for = [&](const stage_context& context) {
    const std::uint64_t end = cut_of(plan.sample, context.name);
    return end == whole_input ? nullptr : std::make_shared<throttle>(end);
  };
  return run_fitted(written, {throttle_for}, progress);
}

std::optional<benchmark_result> benchmark_runner::measure(const topology& written,
                                                          const benchmark_plan& plan,
                                                          const child_watcher& watch) const {
  const auto report = in_child_process(
      [&](const progress_sink& progress) { return packed(run_here(written, plan, progress)); },
      watch);
  if (!report) return std::nullopt;
  auto found = unpacked<benchmark_result>(report->answer);
  found.cpu_seconds = report->cpu_seconds;
  found.peak_bytes = report->peak_bytes;
  return found;
}

std::optional<profiled_sample> benchmark_runner::take_profile(const topology& written,
                                                              const benchmark_plan& plan,
                                                              const child_watcher& watch) const {
  const auto report = in_child_process(
      [&](const progress_sink& /*progress*/) {
        profiling_result found = run_profiled(check(written), plan);
        return packed(profiled_sample{std::move(found.costs), std::move(found.sample)});
      },
      watch);
  if (!report) return std::nullopt;
  return unpacked<profiled_sample>(report->answer);
}

}  // namespace cep
