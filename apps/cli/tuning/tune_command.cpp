#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "actors/coordinator/cores.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/topology_flags.hpp"
#include "apps/cli/tuning/benchmark_flags.hpp"
#include "apps/cli/tuning/report_file.hpp"
#include "apps/tuning/benchmark_run.hpp"
#include "apps/tuning/tuning_report.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_cores = 1'024;
constexpr std::size_t most_hosts = 64;

/// The sample is what one thread gets through in the budget divided by this, which leaves time for
/// about as many runs.
constexpr int samples_in_budget = 70;
constexpr duration shortest_sample = 30ms;
constexpr duration longest_sample = 10s;
/// Kept back to end a run and write the file.
constexpr duration closing_time = 150ms;

class budgeted_runner final : public sample_runner {
 public:
  budgeted_runner(const benchmark_runner& runner, topology written, const tuning_request& request,
                  duration budget, std::chrono::steady_clock::time_point started)
      : runner_(runner),
        written_(std::move(written)),
        is_stand_in_(request.stand_in.has_value()),
        budget_(budget - closing_time),
        started_(started),
        plan_{.rate = request.aim.rate,
              .length = std::clamp(budget / samples_in_budget, shortest_sample, longest_sample)} {}

  std::optional<profile> take_profile(const std::optional<layout>& tried) override {
    auto found = runner_.take_profile(laid_out(tried), plan_, watch_);
    if (!found) return std::nullopt;
    if (std::exchange(plan_.length, duration(0)) > duration(0)) plan_.sample = found->sample;
    return std::move(found->costs);
  }

  std::optional<benchmark_result> measure(const std::optional<layout>& tried) override {
    const topology written = laid_out(tried);
    return runner_.measure(is_stand_in_ ? on_this_host(written) : written, plan_, watch_);
  }

  double time_used() const override {
    if (stop_was_requested()) return 1;
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_) / budget_;
  }

 private:
  topology laid_out(const std::optional<layout>& tried) const {
    return tried ? with_layout(written_, *tried) : written_;
  }

  const benchmark_runner& runner_;
  topology written_;
  bool is_stand_in_;
  duration budget_;
  std::chrono::steady_clock::time_point started_;
  /// Its length settles the sample at the first profile.
  benchmark_plan plan_;
  progress_bar bar_{false};
  child_watcher watch_ = [this](double /*share*/) {
    bar_.show(time_used());
    return time_used() < 1;
  };
};

duration budget_of(const measuring_flags& flags) {
  const auto budget = parse_duration(flags.budget.value_or("1m"));
  if (budget && *budget >= 1s) return *budget;
  throw user_error("--budget cannot be " + in_quotes(flags.budget.value_or("")), {},
                   "give a second or more, such as 10s or 5m");
}

objective aim_of(const measuring_flags& flags) {
  if (choice_flag("--goal", flags.goal, {"throughput", "latency"}) == "throughput") {
    if (flags.rate) throw user_error("--rate goes with --goal latency");
    return {};
  }
  const double rate = rate_flag(flags);
  if (rate == 0) throw user_error("--goal latency needs a rate, so --rate cannot be off");
  return {tuning_goal::latency, rate};
}

/// Gives the topology enough nodes for so many hosts, at addresses that are to be filled in.
void add_nodes(topology& written, std::size_t hosts) {
  if (written.nodes.size() >= hosts) {
    throw user_error(fmt::format("--hosts is {}, but with its nodes the topology has {}", hosts,
                                 written.nodes.size() + 1));
  }
  for (std::size_t number = 2; written.nodes.size() + 1 < hosts; ++number) {
    const std::string name = fmt::format("host{}", number);
    topology_table& node = table_named(written.nodes, name, {});
    if (node.entries.empty()) put_setting(node, "address", name + ".example:7400");
  }
}

/// Of those that add_nodes added, which follow the first `kept`.
void drop_unused_nodes(topology& written, std::size_t kept) {
  const auto is_unused = [&](const topology_table& node) {
    return std::none_of(written.threads.begin(), written.threads.end(), [&](const auto& thread) {
      return spelling_of(thread, "node") == node.name;
    });
  };
  auto& nodes = written.nodes;
  nodes.erase(
      std::remove_if(nodes.begin() + static_cast<std::ptrdiff_t>(kept), nodes.end(), is_unused),
      nodes.end());
}

tuning_request request_of(const command& given, const topology& written, duration budget) {
  const measuring_flags& flags = given.measuring;
  tuning_request request{aim_of(flags)};
  const std::size_t here = available_cores();
  request.target.cores = whole_flag("--cores", flags.cores, most_cores).value_or(here);
  request.target.share_cores = given.local_nodes;
  for (const topology_table& node : written.nodes) request.target.hosts.push_back(node.name);
  if (flags.cores || flags.hosts) request.stand_in = hardware{.cores = here};
  if (request.stand_in && given.local_nodes) {
    throw user_error(
        "--local-nodes measures on this machine, and --cores and --hosts plan for others");
  }
  for (std::uint32_t core = 0; core < most_cores; ++core) {
    if (core_is_available(core)) request.core_numbers.push_back(core);
  }
  // A step of the search takes some 20 ns for each actor and channel, and there are 20 searches.
  const double seconds = std::min(std::chrono::duration<double>(budget).count(), 600.0);
  request.effort = static_cast<std::size_t>(seconds * (request.stand_in ? 600'000 : 60'000));
  return request;
}

}  // namespace

exit_status tune_topology(const command& given, const registry& types) {
  const auto started = std::chrono::steady_clock::now();
  const measuring_flags& flags = given.measuring;
  const duration budget = budget_of(flags);
  const report_file out("--out", flags.out.value_or(""));
  const std::string& path = flags.topologies.front();
  if (std::error_code unknown; path == "-" || std::filesystem::is_other(path, unknown)) {
    throw user_error("the result extends the topology, so that has to be a regular file");
  }
  if (given.replay && flags.goal == "latency") {
    throw user_error("--replay cannot pace rows, which --goal latency needs", {},
                     "write the feed to a file with `cep run --replay`, and give that with --from");
  }
  topology written = topology_at(path, given);
  const std::size_t own_nodes = written.nodes.size();
  topology measured = for_benchmarks(written, types, recordings_of(given));
  const topology measured_as_given = measured;
  if (const auto hosts = whole_flag("--hosts", flags.hosts, most_hosts)) {
    add_nodes(written, *hosts);
    add_nodes(measured, *hosts);
  }
  const tuning_request request = request_of(given, written, budget);
  const benchmark_runner runner = runner_for(given, types, request.target.cores);
  {
    const compiled_topology compiled = runner.check(measured_as_given, print_warning);
    out.keep_clear_of(written, compiled);
    if (!request.stand_in && !reads_here(compiled)) {
      throw user_error("a source on a node cannot be cut to a sample", {},
                       "give --cores N to choose by the model, with a copy of the input here");
    }
  }

  catch_stop_signals();
  mark_run_started();
  const tuning_outcome found = [&] {
    budgeted_runner samples(runner, std::move(measured), request, budget, started);
    return tune(samples, request);
  }();
  for (const std::string& warning : found.warnings) print_warning({warning});

  layout_comments comments = comment_on_tuning(found, request);
  if (const auto& chosen = found.candidates[found.winner].tried) {
    written = with_layout(std::move(written), *chosen);
  }
  drop_unused_nodes(written, own_nodes);
  if (written.nodes.size() > own_nodes) {
    comments.heading.emplace_back("Fill in the nodes' addresses, or run it with --local-nodes.");
  }
  out.write(changes_as_toml(written, types, out.folder(), comments));
  if (out.is_standard_output()) return exit_status::done;
  print_result(describe_tuning(found, request));
  if (stop_was_requested()) print_message("stopped by a signal; this is the best so far");
  print_message("wrote " + printable(flags.out.value_or("")));
  return exit_status::done;
}

}  // namespace cep::cli
