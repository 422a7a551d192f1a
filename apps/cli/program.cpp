// Runs the program, with what its extensions add.
#include "apps/cli/include/cep/program.hpp"

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "actors/coordinator/memory_watch.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/run_command.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/topology_flags.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/load.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {

void extensions::add_function(const std::string& name, scalar_function function) {
  functions_.scalars.add(name, std::move(function));
}

void extensions::add_aggregate(const std::string& name, aggregate_catalog::binder aggregate) {
  functions_.aggregates.add(name, std::move(aggregate));
}

namespace cli {
namespace {

/// TOML cannot quote bytes that are not UTF-8, as a path may have; --set takes those as they are.
std::string as_override_value(const std::string& text) {
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(character_length(rest))) {
    if (character_length(rest) == 0) return text;
  }
  return toml_string(text);
}

class program_context final : public command_context {
 public:
  explicit program_context(const command& given) : given_(given) {}

  void print_result(std::string_view text) override { cli::print_result(text); }
  void print_message(const std::string& line) override { cli::print_message(line); }

  std::function<void(double)> progress_bar(bool shares_output) override {
    const auto bar = std::make_shared<cli::progress_bar>(shares_output);
    return [bar](double share) { bar->show(share); };
  }

  bool stop_was_requested() const override { return cli::stop_was_requested(); }
  bool shows_view() const override { return given_.ui; }

  std::optional<std::string> plain_file_of(const topology_run& planned,
                                           std::string_view sink) const override {
    const topology written = topology_from_file(as_run_command(planned));
    const topology_table* table = find_part(written.sinks, sink);
    const topology_entry* entry = table == nullptr ? nullptr : table->find("path");
    const auto* path = entry && entry->value ? std::get_if<std::string>(&*entry->value) : nullptr;
    if (!path || *path == "-" || compressor_for(*path) != nullptr) return std::nullopt;
    return resolve_path(*path, entry->folder, {});
  }

  int run(const topology_run& planned) override {
    return static_cast<int>(run_topology(as_run_command(planned)));
  }

 private:
  command as_run_command(const topology_run& planned) const {
    command made = given_;
    made.what = action::run;
    made.subject = planned.path;
    std::vector<std::string>& assignments = made.overrides.assignments;
    assignments.clear();
    for (const auto& [key, text] : planned.settings) {
      assignments.push_back(key + "=" + as_override_value(text));
    }
    // The user's come last, and so win.
    const std::vector<std::string>& own = given_.overrides.assignments;
    assignments.insert(assignments.end(), own.begin(), own.end());
    return made;
  }

  const command& given_;
};

}  // namespace

extensions& program_extensions() {
  static extensions added(program_types(), program_functions());
  return added;
}

exit_status run_added_command(const command& given) {
  if (given.added->runs_topology) {
    catch_stop_signals();
    mark_run_started();
  }
  program_context context(given);
  return static_cast<exit_status>(given.added->run(context));
}

}  // namespace cli

int run_program(int argc, char** argv, const std::function<void(extensions&)>& extend) {
  cli::exit_status status = cli::exit_status::failed;
  try {
    cli::catch_lack_of_memory();
    cli::set_up_console();
    cli::add_bundled_extensions(cli::program_extensions());
    if (extend) extend(cli::program_extensions());
    status = cli::execute(cli::parse_command_line({argv + 1, argv + argc}));
  } catch (const user_error& error) {
    cli::print_error(error.what());
    status = cli::exit_status::wrong_command;
  } catch (const std::exception& error) {
    cli::end_if_memory_ran_out();
    cli::print_error("error: " + reason_of(error));
  }
  return static_cast<int>(status);
}

}  // namespace cep
