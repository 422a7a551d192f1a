#include "apps/cli/commands.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/builtin_types.hpp"
#include "actors/coordinator/live_topology.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/demo/demo.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/reloader.hpp"
#include "apps/cli/run_summary.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/topology_flags.hpp"
#include "apps/cli/tuning/tuning_commands.hpp"
#include "apps/cli/view_flag.hpp"
#include "apps/soccer/simulator/simulator.hpp"
#include "apps/soccer/stages.hpp"
#include "apps/soccer/summary.hpp"
#include "apps/tuning/hash_sink.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/explain.hpp"

namespace cep::cli {
namespace {

/// How soon a signal is acted on.
constexpr std::chrono::milliseconds watch_interval{25};

compile_options options_here(bool will_run) {
  return {.cores = available_cores(),
          .will_run = will_run,
          .warn = print_warning,
          .functions = &program_functions()};
}

compiled_topology compile_only(const topology& written) {
  return compile(written, program_types(), options_here(false));
}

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
  if (given.ui) return with_pitch(topology_from_file(given));
  if (given.what == action::run) return topology_from_file(given);
  return topology_from_query(given, given.format.value_or(output_is_terminal() ? "table" : "csv"));
}

std::string describe_stop(const live_topology& live) {
  if (!live.takes_checkpoints()) return "stopped by a signal; every row read was handled";
  return live.is_saved() ? "stopped by a signal at a checkpoint; the same command resumes"
                         : "stopped by a signal before a checkpoint could be taken; the same "
                           "command resumes from the one before";
}

exit_status run_topology(const command& given) {
  const auto control = control_options_of(given);
  catch_stop_signals();
  if (given.what == action::run) catch_reload_signal();
  const auto started = std::chrono::steady_clock::now();
  const auto live = std::make_shared<live_topology>(
      [given] { return topology_to_run(given); }, program_types(), options_here(true),
      run::warning_handler(), cluster_options_of(given));
  mark_run_started();
  const std::optional<resume_report>& resumed = live->resumed();
  if (resumed) print_message(describe(*resumed));
  std::unique_ptr<control_server> server;
  if (control)
    server = given.ui ? start_view(live, program_types(), *control) : start_control(live, *control);
  const run_result result = run_to_end(live, given);
  const auto elapsed = std::chrono::steady_clock::now() - started;
  if (given.ui) show_end(*server, result);
  server.reset();

  const bool quiet =
      writes_standard_output(live->running()) && output_is_closed() && result.succeeded();
  for (const std::string& line : describe_counts(result, quiet)) print_message(line);
  for (const std::string& failure : result.failures) print_error("error: " + failure);
  if (!result.succeeded()) return exit_status::failed;
  if (stop_was_requested()) print_message(describe_stop(*live));
  if (quiet || (resumed && resumed->had_finished)) return exit_status::done;
  print_message(describe_speed(result, resumed ? resumed->rows_read : 0, elapsed));
  return exit_status::done;
}

void check(const command& given) {
  const topology written = topology_from_file(given);
  const compiled_topology compiled = compile_only(written);
  const std::size_t actors = compiled.actors.actors().size();
  const std::size_t threads = compiled.threads.size();
  print_result(fmt::format("{}: no errors; {} actor{} on {} thread{}\n",
                           printable(written.files.back()), actors, actors == 1 ? "" : "s", threads,
                           threads == 1 ? "" : "s"));
}

/// Whether `cep explain` was given SQL and not a topology.
bool explains_sql(const command& given) {
  const query_flags& flags = given.query;
  const bool has_sql_flags =
      flags.file || !flags.from.empty() || !flags.time.empty() || !flags.delay.empty();
  if (!given.subject) return has_sql_flags;
  if (given.subject->ends_with(".sql")) return true;
  std::error_code not_a_path;
  const bool is_sql = given.subject->find_first_of(" \t\n") != std::string::npos &&
                      !given.subject->ends_with(".toml") &&
                      !std::filesystem::exists(*given.subject, not_a_path);
  if (has_sql_flags && !is_sql) {
    throw user_error("-f, --from, --time and --delay go with SQL, not with a topology file", {},
                     "change a topology's source with --set sources.NAME.KEY=VALUE");
  }
  return is_sql;
}

void explain(const command& given) {
  const std::string format = given.format.value_or("text");
  if (format != "text" && format != "graphviz") {
    throw user_error("--format cannot be " + in_quotes(format), {},
                     suggest(format, {"text", "graphviz"}));
  }
  const compiled_topology compiled = compile_only(
      explains_sql(given) ? topology_from_query(given, "csv") : topology_from_file(given));
  print_result(format == "text" ? explain_as_text(compiled) : explain_as_graphviz(compiled));
}

void simulate(const soccer_flags& flags) {
  const auto rows = [&] {
    progress_bar bar(flags.out == "-");
    return soccer::simulator::write_match({flags.minutes, flags.seed}, flags.out, flags.truth,
                                          [&](double share) { bar.show(share); })
        .rows;
  }();
  if (flags.out == "-") return;
  print_message(fmt::format("wrote {} simulated rows to {}", rows, printable(flags.out)));
}

}  // namespace

registry& program_types() {
  static registry types = [] {
    registry all = builtin_types();
    all.add_sink(hash_sink_type());
    soccer::register_stages(all);
    all.add_sink(pitch_sink_type());
    return all;
  }();
  return types;
}

catalog& program_functions() {
  static catalog functions;
  return functions;
}

exit_status execute(const command& given) {
  if (given.log_format) set_log_format(*given.log_format);
  switch (given.what) {
    case action::run:
    case action::query: return run_topology(given);
    case action::reload:
    case action::status:
    case action::top:
    case action::tap: return control_run(given);
    case action::demo: return run_demo(given);
    case action::bench: return bench_topologies(given, program_types());
    case action::tune: return tune_topology(given, program_types());
    case action::node: serve_node(given); break;
    case action::certs: make_certificates(given.hosts); break;
    case action::check: check(given); break;
    case action::explain: explain(given); break;
    case action::simulate: simulate(given.soccer); break;
    case action::summarise:
      print_result(soccer::summarise(given.subject.value_or("-"), given.soccer.match));
      break;
    case action::print: print_result(given.subject.value_or("")); break;
  }
  return exit_status::done;
}

}  // namespace cep::cli
