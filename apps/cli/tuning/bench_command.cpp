#include <algorithm>
#include <chrono>
#include <set>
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
#include "apps/tuning/report.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::cli {
namespace {

constexpr std::size_t usual_runs = 5;
constexpr std::size_t most_runs = 1'000;
constexpr std::chrono::seconds paced_length{2};

class bench_session {
 public:
  bench_session(const command& given, const registry& types, const std::optional<report_file>& page)
      : runner_(runner_for(given, types, available_cores())),
        runs_(whole_flag("--runs", given.measuring.runs, most_runs).value_or(usual_runs)),
        rate_(given.replay ? 0 : rate_flag(given.measuring)) {
    const std::vector<recording> recordings = recordings_of(given);
    std::set<std::string> warned;
    for (const std::string& path : given.measuring.topologies) {
      const topology written = topology_at(path, given);
      bench_subject added{path, for_benchmarks(written, types, recordings)};
      const compiled_topology compiled = runner_.check(added.written, [&](const diagnostic& each) {
        if (warned.insert(render(each)).second) print_warning(each);
      });
      if (page) page->keep_clear_of(written, compiled);
      added.is_on_one_thread = compiled.threads.size() == 1 && compiled.threads[0].node.empty();
      added.can_be_paced = rate_ > 0 && reads_here(compiled);
      subjects_.push_back(std::move(added));
    }
    listed_ = subjects_.size();
    for (std::size_t i = 0; i < listed_; ++i) {
      const std::size_t baseline = baseline_of(i);
      subjects_[i].baseline = baseline;
    }
  }

  /// After a signal, gives what it has if each topology has been measured.
  std::vector<measured_placement> measure() {
    progress_bar bar(false);
    const std::size_t planned = subjects_.size() * (runs_ + 1) + (rate_ > 0 ? listed_ : 0);
    std::size_t done = 0;
    const child_watcher watch = [&](double share) {
      bar.show((static_cast<double>(done) + share) / static_cast<double>(planned));
      return !stop_was_requested();
    };
    // Round 0 warms up. Each round starts one further on, so that none always follows another.
    for (std::size_t round = 0; round <= runs_; ++round) {
      for (std::size_t turn = 0; turn < subjects_.size(); ++turn, ++done) {
        bench_subject& each = subjects_[(round + turn) % subjects_.size()];
        auto run = run_once(each, {}, watch);
        if (run && round > 0) each.runs.push_back(*std::move(run));
      }
    }
    std::vector<measured_placement> measured;
    for (std::size_t i = 0; i < listed_; ++i, ++done) {
      const bench_subject& each = subjects_[i];
      measured.push_back({each.name, each.runs, subjects_[each.baseline].runs});
      if (each.runs.empty() || measured.back().one_thread_runs.empty()) {
        throw run_error("stopped by a signal before each topology had been measured");
      }
      if (!each.can_be_paced) continue;
      measured.back().paced = run_once(each, {.rate = rate_, .length = paced_length}, watch);
    }
    return measured;
  }

  double rate() const { return rate_; }

 private:
  struct bench_subject {
    std::string name;
    topology written;
    bool is_on_one_thread = false;
    bool can_be_paced = false;
    /// The index of the one that does its work on one thread.
    std::size_t baseline = 0;
    std::vector<benchmark_result> runs;
  };

  /// Adds one if none was given.
  std::size_t baseline_of(std::size_t index) {
    if (subjects_[index].is_on_one_thread) return index;
    const std::string work = computation_of(subjects_[index].written);
    for (std::size_t i = 0; i < subjects_.size(); ++i) {
      if (subjects_[i].is_on_one_thread && computation_of(subjects_[i].written) == work) return i;
    }
    subjects_.push_back(
        {subjects_[index].name + " on one thread", on_one_thread(subjects_[index].written), true});
    return subjects_.size() - 1;
  }

  std::optional<benchmark_result> run_once(const bench_subject& each, const benchmark_plan& plan,
                                           const child_watcher& watch) const {
    try {
      return runner_.measure(each.written, plan, watch);
    } catch (const run_error& error) {
      throw run_error(printable(each.name) + ": " + error.what());
    }
  }

  benchmark_runner runner_;
  std::size_t runs_;
  double rate_;
  /// Those that the user listed come first.
  std::vector<bench_subject> subjects_;
  std::size_t listed_ = 0;
};

std::string describe_machine() {
  const timestamp now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return fmt::format("Measured at {}. Cores at hand: {}.", format_value(now), available_cores());
}

}  // namespace

exit_status bench_topologies(const command& given, const registry& types) {
  const std::string format = choice_flag("--format", given.format, {"table", "jsonl"});
  std::optional<report_file> page;
  if (given.measuring.out) page.emplace("--html", *given.measuring.out);
  const bool prints_page = page && page->is_standard_output();
  if (prints_page && given.format) {
    throw user_error("--html - and --format both ask for standard output");
  }
  bench_session session(given, types, page);
  catch_stop_signals();
  mark_run_started();
  const comparison found = compare(session.measure(), session.rate(), given.measuring.mixed);

  if (!prints_page) {
    print_result(format == "table" ? report_as_text(found) : report_as_json_lines(found));
  }
  if (page) page->write(report_as_html(found, describe_machine()));
  if (stop_was_requested()) print_message("stopped by a signal; these are the runs that had ended");
  for (const std::string& failure : found.failures) print_error("error: " + failure);
  return found.failures.empty() ? exit_status::done : exit_status::failed;
}

}  // namespace cep::cli
