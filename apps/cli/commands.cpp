#include "apps/cli/commands.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "actors/connectors/builtin_types.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/live_table.hpp"
#include "apps/cli/run_command.hpp"
#include "apps/cli/topology_flags.hpp"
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
  print_result(fmt::format("{}: no errors; {} on {}\n", printable(written.files.back()),
                           counted(compiled.actors.actors().size(), "actor"),
                           counted(compiled.threads.size(), "thread")));
}

/// Whether `cep explain` was given SQL and not a topology.
bool explains_sql(const command& given) {
  const query_flags& flags = given.query;
  const bool has_sql_flags = flags.file || flags.emit || flags.state_ttl || !flags.from.empty() ||
                             !flags.time.empty() || !flags.delay.empty();
  if (!given.subject) return has_sql_flags;
  if (given.subject->ends_with(".sql")) return true;
  std::error_code not_a_path;
  const bool is_sql = given.subject->find_first_of(" \t\n") != std::string::npos &&
                      !given.subject->ends_with(".toml") &&
                      !std::filesystem::exists(*given.subject, not_a_path);
  if (has_sql_flags && !is_sql) {
    throw user_error("-f, --from, --time and their kin go with SQL, not with a topology file", {},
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

}  // namespace

registry& program_types() {
  static registry types = [] {
    registry all = builtin_types();
    all.add_sink(hash_sink_type());
    all.add_format(live_table_format());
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
    case action::added: return run_added_command(given);
    case action::bench: return bench_topologies(given, program_types());
    case action::tune: return tune_topology(given, program_types());
    case action::node: serve_node(given); break;
    case action::certs: make_certificates(given.hosts); break;
    case action::check: check(given); break;
    case action::explain: explain(given); break;
    case action::print: print_result(given.subject.value_or("")); break;
  }
  return exit_status::done;
}

}  // namespace cep::cli
