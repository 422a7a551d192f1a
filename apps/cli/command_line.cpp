// The one file that includes CLI11, which is slow to compile.
#include "apps/cli/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "actors/cluster/local_nodes.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/reference/reference.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::cli {
namespace {

constexpr const char* program_examples = R"(Examples:
  cep demo --ui
  cep query "SELECT code, avg(price) FROM t GROUP BY code" --from t=trades.csv
  cep run config/soccer/two-core.toml --set sources.reader.path=full-game.gz

Exit status: 0 done, 1 failed while running, 2 wrong command, topology or query.)";

constexpr const char* query_examples = R"(Examples:
  cep query "SELECT * FROM t WHERE price > 500" --from t=trades.csv.gz
  tail -f log.jsonl | cep query -f errors.sql --from log=- --time ts:ms --delay 2s
  cep query "SELECT * FROM t" --from t=export.csv --set sources.t.day_first=true)";

constexpr const char* explain_examples = R"(Examples:
  cep explain config/soccer/two-core.toml --format graphviz | dot -Tsvg > actors.svg
  cep explain "SELECT code, count(*) FROM t GROUP BY code" --from t=trades.csv)";

using text_handler = std::function<void(const std::string&)>;

/// Every option is taken as text, so that a wrong value gets a message of ours.
CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& kind,
                      const std::string& description, const text_handler& take) {
  const auto take_all = [take](const CLI::results_t& values) {
    std::for_each(values.begin(), values.end(), take);
    return true;
  };
  return app.add_option(name, CLI::callback_t(take_all), description)->type_name(kind);
}

template <class Text>
text_handler into(Text& target) {
  return [&target](const std::string& text) { target = text; };
}

void add_repeatable(CLI::App& app, const std::string& name, const std::string& kind,
                    const std::string& description, std::vector<std::string>& target) {
  add_text(app, name, kind, description, [&target](const std::string& text) {
    target.push_back(text);
  })->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_override_flags(CLI::App& app, override_flags& flags) {
  add_repeatable(app, "--set", "KEY=VALUE", "Override a setting, such as engine.credits=8",
                 flags.assignments);
  add_text(app, "--threads", "N", "Threads to use (default: one for each core)",
           into(flags.threads));
  add_text(app, "--batch-rows", "N", "The most rows in one batch", into(flags.batch_rows));
  app.add_flag_callback(
      "--strict", [&flags] { flags.strict = true; },
      "Fail at the first late, rejected or dropped row");
}

void add_query_flags(CLI::App& app, query_flags& flags) {
  add_text(app, "-f,--file", "FILE", "Read the SQL from a file", into(flags.file));
  add_repeatable(app, "--from", "NAME=PATH", "An input; - is standard input", flags.from);
  add_repeatable(app, "--time", "[NAME=]COLUMN[:UNIT]",
                 "The event time; a number's unit is s, ms, us, ns or ps", flags.time);
  add_repeatable(app, "--delay", "[NAME=]DURATION",
                 "How far out of order rows may be: 500ms, 2s, 10m, 1h, 7d or all", flags.delay);
  add_text(app, "--emit", "changes", "Give the result's changes as rows come", into(flags.emit));
  add_text(app, "--state-ttl", "DURATION", "How long joins, and changing groups, keep what is idle",
           into(flags.state_ttl));
}

void add_argument(CLI::App& app, const argument_spec& spec) {
  const text_handler take = spec.take ? spec.take : [](const std::string&) {};
  CLI::Option* added = spec.kind.empty() && spec.name.starts_with('-')
                           ? app.add_flag_callback(
                                 spec.name, [take] { take(""); }, spec.description)
                           : add_text(app, spec.name, spec.kind, spec.description, take);
  added->required(spec.required);
  if (spec.description.empty()) added->group("");
}

std::string full_name(const CLI::App& app) {
  const CLI::App* parent = app.get_parent();
  return parent == nullptr ? app.get_name() : full_name(*parent) + " " + app.get_name();
}

void add_to_table(const CLI::App& app, command_table& table) {
  command_entry entry{full_name(app), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    argument_entry argument{
        .kind = option->get_items_expected() > 0 ? option->get_type_name() : "",
        .description = option->get_description(),
        .required = option->get_required(),
        .repeatable = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll ||
                      option->get_items_expected_max() > 1};
    if (option->get_positional()) argument.names.push_back(option->get_name(true));
    for (const std::string& name : option->get_snames()) argument.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) argument.names.push_back("--" + name);
    entry.arguments.push_back(std::move(argument));
  }
  const auto below = app.get_subcommands({});
  for (const CLI::App* each : below) entry.subcommands.push_back(each->get_name());
  table.push_back(std::move(entry));
  for (const CLI::App* each : below) add_to_table(*each, table);
}

command_table table_of(const CLI::App& program) {
  command_table table;
  add_to_table(program, table);
  return table;
}

class grammar {
 public:
  explicit grammar(const std::vector<command_spec>& added)
      : program_("An event-processing engine: continuous SQL and stages on actors.", "cep") {
    program_.footer(program_examples)->allow_extras()->require_subcommand(0, 1);
    program_.get_formatter()->column_width(32);
    program_.set_version_flag("--version", "cep " CEP_VERSION, "Print the version and exit");
    add_topology_commands();
    add_query_commands();
    add_control_commands();
    add_measuring_commands();
    add_host_commands();
    for (const command_spec& each : added) add_extension_command(each);
    add_reference_commands();
  }

  command parse(std::vector<std::string> arguments) && {
    std::reverse(arguments.begin(), arguments.end());
    try {
      program_.parse(arguments);
    } catch (const CLI::CallForVersion& version) {
      return {.subject = version.what() + std::string("\n")};
    } catch (const CLI::CallForHelp&) {
      drop_unlisted_arguments();
      const CLI::App* parent = chosen().get_parent();
      return {.subject = chosen().help(parent == nullptr ? "" : full_name(*parent))};
    } catch (const CLI::ArgumentMismatch& error) {
      const std::string said = error.what();
      const char* fault = said.ends_with("missing") ? " needs a value" : " is given more than once";
      throw user_error(printable(said.substr(0, said.find(':'))) + fault, {}, see_help(chosen()));
    } catch (const CLI::ParseError& error) {
      refuse_extras();
      throw user_error(printable(error.what()), {}, see_help(chosen()));
    }
    refuse_extras();
    if (full_name(chosen()) == "cep manual") return {.subject = man_page(table_of(program_))};
    if (shell_) return {.subject = completion_script(table_of(program_), *shell_)};
    if (const auto found = added_.find(&chosen()); found != added_.end() && found->second->run) {
      parsed_.what = action::added;
      parsed_.added = found->second;
    }
    if (parsed_.what != action::print) return std::move(parsed_);
    throw user_error(full_name(chosen()) + " needs a command", {},
                     suggest("", command_names(chosen())) + "; " + see_help(chosen()));
  }

 private:
  CLI::App& add_command(CLI::App& parent, action what, const std::string& name,
                        const std::string& description, const std::string& examples) {
    CLI::App* added = parent.add_subcommand(name, description);
    return *added->footer(examples)->callback([this, what] { parsed_.what = what; });
  }

  void add_topology_commands() {
    CLI::App& run = add_command(
        program_, action::run, "run", "Run a topology",
        "Example:\n  cep run config/soccer/pipeline.toml --set sources.reader.path=full-game.gz");
    CLI::App& check = add_command(program_, action::check, "check",
                                  "Report every error in a topology without running it",
                                  "Example:\n  cep check config/soccer/four-core.toml");
    for (CLI::App* each : {&run, &check}) {
      add_text(*each, "TOPOLOGY", "", "A TOML file", into(parsed_.subject))->required();
      add_override_flags(*each, parsed_.overrides);
    }
    add_repeatable(run, "--from", "NAME=FILE", "Read this file in place of a source's input",
                   parsed_.query.from);
    add_text(run, "--sinks-to", "DIR", "Write each sink as DIR/NAME.jsonl, and contact none",
             into(parsed_.sinks_to));
    add_text(run, "--replay", "DIR", "Read the feeds that this checkpoint folder recorded, and end",
             into(parsed_.replay));
    add_watch_flag(run);
    add_local_nodes_flag(run);
    add_run_flags(run);
  }

  CLI::Option* add_watch_flag(CLI::App& app) {
    return app.add_flag_callback(
        "--watch", [this] { parsed_.watch = true; }, "Reload whenever one of its files is saved");
  }

  CLI::Option* add_local_nodes_flag(CLI::App& app) {
    return app.add_flag_callback(
        "--local-nodes", [this] { parsed_.local_nodes = true; },
        "Start the topology's nodes as processes on this machine");
  }

  void add_host_commands() {
    host_flags& flags = parsed_.hosts;
    CLI::App& node =
        add_command(program_, action::node, "node", "Serve as a host for other machines' runs",
                    "Example:\n  cep node --cert second.pem --listen 0.0.0.0:7400");
    add_text(node, "--cert", "FILE", "This node's certificate, from `cep certs`", into(flags.cert))
        ->required();
    add_text(node, "--listen", "[HOST:]PORT", "Where to listen (default: 127.0.0.1:7400)",
             into(flags.listen));
    add_log_format(node);
    node.add_flag_callback(child_node_flag, [&flags] { flags.is_child = true; })->group("");

    CLI::App& certs =
        add_command(program_, action::certs, "certs", "Make a cluster's authority and certificates",
                    "Examples:\n  cep certs config/soccer/two-hosts.toml\n  cep certs second third "
                    "--out certs");
    add_text(certs, "NODE", "", "A node's name, or a topology that names some",
             [&flags](const std::string& name) { flags.names.push_back(name); })
        ->required()
        ->expected(1, -1)
        ->allow_extra_args();
    add_text(certs, "--out", "DIR", "Where they go; what is there is kept (default: certs)",
             into(flags.folder));
  }

  void add_run_flags(CLI::App& run) {
    run.add_flag_callback(
        "--ui", [this] { parsed_.ui = true; },
        "Serve a live view to a browser, and print its address");
    add_text(run, "--control", "PORT|off", "The control server's port (default: any that is free)",
             into(parsed_.control.port));
    add_log_format(run);
  }

  void add_log_format(CLI::App& app) {
    add_text(app, "--log-format", "text|json", "The form of messages (default: text)",
             into(parsed_.log_format));
  }

  void add_control_commands() {
    CLI::App& reload = add_command(program_, action::reload, "reload",
                                   "Switch a running topology to what its files say now",
                                   "Example:\n  cep reload --dry-run");
    reload.add_flag_callback(
        "--dry-run", [this] { parsed_.control.dry_run = true; }, "Only say what would change");
    CLI::App& status = add_command(program_, action::status, "status",
                                   "Show a running topology's actors, and what holds them up",
                                   "Example:\n  cep status alerts.toml --format json");
    add_text(status, "--format", "table|jsonl|json", "Default: table", into(parsed_.format));
    CLI::App& top =
        add_command(program_, action::top, "top",
                    "Show the status every second, until q is pressed", "Example:\n  cep top");
    CLI::App& tap = add_command(program_, action::tap, "tap",
                                "Print the rows of a running topology's stream as they pass",
                                "Example:\n  cep tap trades --format csv | head");
    add_text(tap, "STREAM", "", "A source, stage or query, or one of its outputs",
             into(parsed_.control.stream))
        ->required();
    add_text(tap, "--format", "table|csv|jsonl", "Default: table on a terminal, otherwise jsonl",
             into(parsed_.format));
    for (CLI::App* each : {&reload, &status, &top, &tap}) {
      add_text(*each, "RUN", "", "If several run: a process id, or a topology's path",
               into(parsed_.subject));
    }
  }

  void add_measuring_commands() {
    measuring_flags& flags = parsed_.measuring;
    CLI::App& bench = add_command(
        program_, action::bench, "bench", "Compare placements, and check that their output agrees",
        "Example:\n  cep bench config/soccer/{standard,paired,two-core}.toml --from "
        "reader=match.csv");
    const auto add_topology = [&flags](const std::string& path) {
      flags.topologies.push_back(path);
    };
    add_text(bench, "TOPOLOGY", "", "TOML files; their sinks are not written", add_topology)
        ->required()
        ->expected(1, -1)
        ->allow_extra_args();
    add_text(bench, "--runs", "N", "Runs of each, after a warm-up (default: 5)", into(flags.runs));
    add_text(bench, "--rate", "N|off", "Rows a second for latency (default: 15000)",
             into(flags.rate));
    add_text(bench, "--format", "table|jsonl", "Default: table", into(parsed_.format));
    add_text(bench, "--html", "FILE", "Also write a report with charts", into(flags.out));
    bench.add_flag_callback(
        "--mixed", [&flags] { flags.mixed = true; }, "They may compute different things");

    CLI::App& tune = add_command(
        program_, action::tune, "tune", "Search for the best placement, and write it as TOML",
        "Example:\n  cep tune config/soccer/pipeline.toml --set sources.reader.path=match.csv "
        "--out tuned.toml");
    add_text(tune, "TOPOLOGY", "", "A TOML file; its sinks are not written", add_topology)
        ->required();
    add_text(tune, "--out", "FILE", "Where the result goes; - is standard output", into(flags.out))
        ->required();
    add_text(tune, "--goal", "throughput|latency", "Default: throughput", into(flags.goal));
    add_text(tune, "--rate", "N", "Rows a second for latency (default: 15000)", into(flags.rate));
    add_text(tune, "--budget", "DURATION", "The most time to take (default: 1m)",
             into(flags.budget));
    add_text(tune, "--cores", "N", "Predict for hosts of N cores, not for this one",
             into(flags.cores));
    add_text(tune, "--hosts", "N", "Predict for N hosts", into(flags.hosts));
    for (CLI::App* each : {&bench, &tune}) {
      add_repeatable(*each, "--from", "NAME=FILE",
                     "Measure on this file in place of a source's input", parsed_.query.from);
      add_text(*each, "--replay", "DIR",
               "Measure on the feeds that this checkpoint folder recorded", into(parsed_.replay));
      add_local_nodes_flag(*each);
      add_override_flags(*each, parsed_.overrides);
    }
  }

  void add_query_commands() {
    CLI::App& query = add_command(program_, action::query, "query",
                                  "Run SQL over files or standard input", query_examples);
    add_text(query, "SQL", "", "One or more statements; the last result is printed",
             into(parsed_.subject));
    add_text(query, "--format", "table|csv|jsonl", "Default: table on a terminal, otherwise csv",
             into(parsed_.format));
    add_log_format(query);
    CLI::App& explain =
        add_command(program_, action::explain, "explain",
                    "Show the actors, threads and plans of a topology or of SQL", explain_examples);
    add_text(explain, "SUBJECT", "", "A topology's TOML file, or SQL", into(parsed_.subject));
    add_text(explain, "--format", "text|graphviz", "Default: text", into(parsed_.format));
    for (CLI::App* each : {&query, &explain}) {
      add_query_flags(*each, parsed_.query);
      add_override_flags(*each, parsed_.overrides);
    }
  }

  void add_extension_command(const command_spec& spec) {
    try {
      CLI::App& app = add_below_its_parent(spec.name, spec.description);
      app.footer(spec.examples);
      added_[&app] = &spec;
      for (const argument_spec& each : spec.arguments) add_argument(app, each);
      if (!spec.runs_topology) return;
      add_override_flags(app, parsed_.overrides);
      add_run_flags(app);
      // These concern the topology's files, of which such a command may show none.
      for (CLI::Option* each : {add_watch_flag(app), add_local_nodes_flag(app)}) each->group("");
    } catch (const CLI::Error& error) {
      throw user_error("cannot add the command " + in_quotes(spec.name) + ": " + error.what());
    }
  }

  CLI::App& add_below_its_parent(const std::string& name, const std::string& description) {
    const std::size_t space = name.rfind(' ');
    // Help lists these two last, so CLI11 does not know them yet.
    if (name == "manual" || name == "completion") throw CLI::OptionAlreadyAdded(name);
    if (space == std::string::npos) return *program_.add_subcommand(name, description);
    for (const auto& [app, spec] : added_) {
      if (spec->name != name.substr(0, space)) continue;
      return *app->add_subcommand(name.substr(space + 1), description);
    }
    throw user_error("cannot add the command " + in_quotes(name) + " before " +
                     in_quotes(name.substr(0, space)) + " is added");
  }

  void add_reference_commands() {
    add_command(program_, action::print, "manual", "Print the man page",
                "Example:\n  cep manual | man -l -");
    CLI::App& completion =
        add_command(program_, action::print, "completion", "Print a shell's completion script",
                    "Example:\n  source <(cep completion bash)");
    add_text(completion, "SHELL", "bash|zsh", "The shell", into(shell_))->required();
  }

  /// The innermost command that the arguments named.
  const CLI::App& chosen() const {
    const CLI::App* app = &program_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  static std::string see_help(const CLI::App& app) { return "see " + full_name(app) + " --help"; }

  static std::vector<std::string> command_names(const CLI::App& app) {
    std::vector<std::string> names;
    for (const CLI::App* each : app.get_subcommands({})) names.push_back(each->get_name());
    return names;
  }

  /// Once they have been read. CLI11 would leave a blank line for them in help, and a message would
  /// suggest them.
  void drop_unlisted_arguments() {
    for (const auto& each : added_) {
      for (CLI::Option* option : each.first->get_options()) {
        if (option->get_group().empty()) each.first->remove_option(option);
      }
    }
  }

  void refuse_extras() {
    drop_unlisted_arguments();
    for (const CLI::App* app = &chosen(); app != nullptr; app = app->get_parent()) {
      for (const std::string& extra : app->remaining()) {
        if (extra != "--") refuse_extra(*app, extra);
      }
    }
  }

  [[noreturn]] static void refuse_extra(const CLI::App& app, const std::string& extra) {
    if (extra.size() > 1 && extra[0] == '-') {
      const std::string flag = extra.substr(0, extra.find('='));
      std::vector<std::string> flags;
      for (const CLI::Option* option : app.get_options()) {
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
      }
      throw user_error(full_name(app) + " has no option " + in_quotes(flag), {},
                       suggest(flag, flags));
    }
    if (const auto commands = command_names(app); !commands.empty()) {
      throw user_error("unknown command " + in_quotes(extra), {}, suggest(extra, commands));
    }
    std::error_code unknown;
    if (app.get_option_no_throw("--from") != nullptr && std::filesystem::exists(extra, unknown)) {
      throw user_error(
          "unexpected argument " + in_quotes(extra), {},
          "give a file the name that the query reads: --from NAME=" + printable(extra));
    }
    throw user_error("unexpected argument " + in_quotes(extra), {},
                     "put an argument that holds spaces in quotes; " + see_help(app));
  }

  CLI::App program_;
  std::map<CLI::App*, const command_spec*, std::less<>> added_;
  command parsed_;
  std::optional<std::string> shell_;
};

/// SQL that opens with a comment would be taken for an option; a space in front settles it.
void set_apart_from_options(std::string& argument) {
  if (argument.starts_with("--") && argument.find('\n') < argument.find('=')) {
    argument.insert(0, " ");
  }
}

}  // namespace

command parse_command_line(std::vector<std::string> arguments) {
  for (std::string& argument : arguments) set_apart_from_options(argument);
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  return grammar(program_extensions().commands()).parse(std::move(arguments));
}

}  // namespace cep::cli
