// `cep demo`. It works in a temporary folder, which it removes.
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "apps/soccer/commands/analysis.hpp"
#include "apps/soccer/commands/commands.hpp"

namespace cep::soccer {
namespace {

/// In the working folder.
constexpr const char* demo_report = "cep-demo-report.html";

struct demo_flags {
  simulator::options match;
  /// Its input is analysed in place of a simulated match.
  analysis_request analysis{.has_four_queries_only = true};
  /// Where the simulated match is kept.
  std::optional<std::string> keep_sensors;
};

/// Gives the number of rows. A signal cuts short a match that is not kept.
std::uint64_t simulate_demo_match(const demo_flags& flags, const work_folder& folder,
                                  command_context& program) {
  const auto progress = program.progress_bar(false);
  if (flags.keep_sensors) {
    return simulator::write_match(flags.match, *flags.keep_sensors, {}, progress).rows;
  }
  std::ofstream rows = folder.create("match.csv");
  const auto take = [&](std::string_view lines) {
    folder.write(rows, lines);
    return !program.stop_was_requested();
  };
  return simulator::simulate(flags.match, take, progress).rows;
}

int run_demo(const demo_flags& flags, latest<report_state>& report, command_context& program) {
  const work_folder folder;
  analysis_request asked = flags.analysis;
  if (!asked.report && access(".", W_OK) == 0) asked.report = demo_report;
  if (!asked.input) {
    asked.input = flags.keep_sensors.value_or(folder.path() + "/match.csv");
    asked.is_simulated = true;
  }
  const analysis planned(asked, folder, program);
  if (asked.is_simulated) {
    const std::uint64_t rows = simulate_demo_match(flags, folder, program);
    program.print_message(fmt::format("simulated {} sensor rows of a match", rows));
  }
  if (program.stop_was_requested()) {
    program.print_message("stopped by a signal before the run began");
    return 0;
  }
  return planned.run(report, program);
}

}  // namespace

command_spec demo_command(const std::shared_ptr<latest<report_state>>& report) {
  const auto flags = std::make_shared<demo_flags>();
  std::vector<argument_spec> arguments = match_flags(flags->match);
  analysis_request& analysis = flags->analysis;
  arguments.push_back(
      file_flag("--out", "Keep the results, as JSON Lines; - is standard output", analysis.out));
  arguments.push_back(
      file_flag("--report", fmt::format("Where the HTML report goes (default: {})", demo_report),
                analysis.report));
  // With these, `./dev run` is the demo on the files of a checkout. Help leaves them out.
  arguments.push_back({"--config", "FOLDER", "", store_in(analysis.config)});
  arguments.push_back({"--sensors", "FILE", "", store_in(analysis.input)});
  arguments.push_back({"--keep-sensors", "FILE", "", store_in(flags->keep_sensors)});
  return {.name = "demo",
          .description = "Simulate a soccer match, analyse it and report",
          .examples = "Examples:\n  cep demo --minutes 1 --out results.jsonl\n  cep demo --ui",
          .arguments = std::move(arguments),
          .run = [=](command_context& program) { return run_demo(*flags, *report, program); },
          .runs_topology = true};
}

}  // namespace cep::soccer
