#include "apps/cli/run_command.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "actors/coordinator/live_topology.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/reloader.hpp"
#include "apps/cli/run_summary.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/topology_flags.hpp"
#include "apps/cli/view_flag.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"

namespace cep::cli {
namespace {

/// How soon a signal is acted on.
constexpr std::chrono::milliseconds watch_interval{25};

bool writes_standard_output(const run& running) {
  const auto actors = running.actors();
  const auto& stages = actors->stages().stages();
  return std::any_of(stages.begin(), stages.end(), [](const graph_stage& each) {
    const auto& files = each.plan.files_written;
    return std::find(files.begin(), files.end(), "-") != files.end();
  });
}

run_result run_to_end(const std::shared_ptr<live_topology>& live, const command& given) {
  run& running = live->running();
  reloader reloads(live, given.watch);
  progress_bar bar(writes_standard_output(running));
  for (bool stopping = false; !running.wait_for(watch_interval);) {
    if (stop_was_requested() && !std::exchange(stopping, true)) live->stop();
    if (!stopping) reloads.poll();
    if (const auto share = running.progress()) bar.show(*share);
  }
  return live->wait();
}

topology topology_to_run(const command& given) {
  if (given.what != action::run) {
    return topology_from_query(given,
                               given.format.value_or(output_is_terminal() ? "table" : "csv"));
  }
  topology written =
      with_recordings(topology_from_file(given), program_types(), recordings_of(given));
  if (given.sinks_to) written = with_sinks_in(*given.sinks_to, std::move(written), program_types());
  return given.ui ? prepared_for_view(std::move(written)) : written;
}

/// A reload that is still under way when the run ends may outlast run_topology.
const registry& types_to_run_with(const command& given) {
  if (given.replay && !given.sinks_to) {
    throw user_error("--replay needs --sinks-to", {}, "the real sinks have had these rows already");
  }
  if (!given.sinks_to) return program_types();
  if (given.sinks_to->empty()) throw user_error("--sinks-to needs a folder");
  if (given.local_nodes) {
    throw user_error("--sinks-to runs every thread in this process, so --local-nodes cannot apply");
  }
  static const registry types = types_with_sinks_in(*given.sinks_to, program_types(), given.replay);
  return types;
}

std::string describe_stop(const live_topology& live) {
  if (!live.takes_checkpoints()) return "stopped by a signal; every row read was handled";
  return live.is_saved() ? "stopped by a signal at a checkpoint; the same command resumes"
                         : "stopped by a signal before a checkpoint could be taken; the same "
                           "command resumes from the one before, and writes the later rows again";
}

exit_status summarise_run(live_topology& live, const run_result& result,
                          std::chrono::duration<double> elapsed) {
  const bool quiet =
      writes_standard_output(live.running()) && output_is_closed() && result.succeeded();
  for (const std::string& line : describe_counts(result, quiet)) print_message(line);
  for (const std::string& failure : result.failures) print_error("error: " + failure);
  if (stop_was_requested() && (result.succeeded() || live.takes_checkpoints())) {
    print_message(describe_stop(live));
  }
  if (!result.succeeded()) return exit_status::failed;
  const std::optional<resume_report>& resumed = live.resumed();
  if (quiet || (resumed && resumed->had_finished)) return exit_status::done;
  print_message(describe_speed(result, resumed ? resumed->rows_read : 0, elapsed));
  return exit_status::done;
}

}  // namespace

compile_options options_here(bool will_run) {
  return {.cores = available_cores(),
          .will_run = will_run,
          .warn = print_warning,
          .functions = &program_functions(),
          .rules = std::make_shared<rule_sets::rule_compiler>(spread_over_cores)};
}

exit_status run_topology(const command& given) {
  auto control = control_options_of(given);
  catch_stop_signals();
  limit_time_after_stop();
  if (given.what == action::run) catch_reload_signal();
  const auto started = std::chrono::steady_clock::now();
  // It shares in `live`, so that outlasts it.
  std::unique_ptr<control_server> server;
  const auto listen = [&] {
    if (control) server = start_control(*std::exchange(control, std::nullopt), given.ui);
  };
  const compile_options options = options_here(true);
  const auto live = std::make_shared<live_topology>(
      [given] { return topology_to_run(given); }, types_to_run_with(given), options,
      run::warning_handler(), cluster_options_of(given), listen);
  mark_run_started();
  const std::optional<resume_report>& resumed = live->resumed();
  if (resumed) print_message(describe(*resumed));
  listen();
  if (server) given.ui ? serve_view(*server, live, program_types()) : serve_run(*server, live, {});
  const run_result result = run_to_end(live, given);
  const auto elapsed = std::chrono::steady_clock::now() - started;
  if (given.ui) show_end(*server, result);
  server.reset();

  const exit_status status = summarise_run(*live, result, elapsed);
  settle_exit_status(static_cast<int>(status));
  // The program is about to end, and freeing 10,000 rules would take a tenth of a short run.
  [[maybe_unused]] static const auto* volatile const never_freed =
      new auto(options.rules->remembered());
  return status;
}

}  // namespace cep::cli
