#include "apps/cli/commands.hpp"

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/builtin_types.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/demo/demo.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/include/cep/program.hpp"
#include "apps/cli/run_command.hpp"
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

compiled_topology compile_only(const topology& written) {
  return compile(written, program_types(), options_here(false));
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

void extend_program(const std::function<void(extensions&)>& extend) {
  extensions added(program_types(), program_functions());
  if (extend) extend(added);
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

namespace cep {

void extensions::add_function(const std::string& name, scalar_function function) {
  functions_.scalars.add(name, std::move(function));
}

void extensions::add_aggregate(const std::string& name, aggregate_catalog::binder aggregate) {
  functions_.aggregates.add(name, std::move(aggregate));
}

}  // namespace cep
