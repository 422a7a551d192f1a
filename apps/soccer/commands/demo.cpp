// `cep demo`. It works in a temporary folder, which it removes.
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/commands/commands.hpp"
#include "apps/soccer/summary.hpp"

namespace cep::soccer {
namespace {

struct demo_flags {
  simulator::options match;
  std::optional<std::string> out;
  /// A folder of topologies, in place of those inside the program.
  std::optional<std::string> config;
  /// Sensor rows to analyse, in place of a simulated match.
  std::optional<std::string> sensors;
  /// Where the simulated match is kept.
  std::optional<std::string> keep_sensors;
};

[[noreturn]] void refuse_folder(const std::string& folder) {
  const std::string reason = std::generic_category().message(errno);
  throw run_error(fmt::format("cannot write in {}: {}; TMPDIR can name another folder",
                              in_quotes(folder), reason));
}

class demo_folder {
 public:
  demo_folder() {
    const char* variable = std::getenv("TMPDIR");
    const std::string parent = variable == nullptr || *variable == '\0' ? "/tmp" : variable;
    path_ = parent + "/cep-demo-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) refuse_folder(parent);
  }

  ~demo_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  demo_folder(const demo_folder&) = delete;
  demo_folder& operator=(const demo_folder&) = delete;

  const std::string& path() const { return path_; }

  std::ofstream create(std::string_view name) const {
    const std::filesystem::path file = std::filesystem::path(path_) / name;
    std::error_code shown_by_write;
    std::filesystem::create_directories(file.parent_path(), shown_by_write);
    return std::ofstream{file};
  }

  void write(std::ofstream& out, std::string_view text) const {
    if (!(out << text << std::flush)) refuse_folder(path_);
  }

 private:
  std::string path_;
};

topology_run demo_pipeline(const demo_flags& flags, const std::string& config, bool is_watched) {
  topology_run pipeline{config + "/pipeline.toml"};
  if (is_watched) pipeline.settings["sources.reader.speed"] = "1x";
  if (flags.out) pipeline.settings["sinks.results.path"] = *flags.out;
  if (const auto& sensors = flags.sensors ? flags.sensors : flags.keep_sensors) {
    pipeline.settings["sources.reader.path"] = *sensors;
  }
  return pipeline;
}

/// Gives the number of rows. A signal cuts short a match that is not kept.
std::uint64_t simulate_demo_match(const demo_flags& flags, const demo_folder& folder,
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

int run_demo(const demo_flags& flags, command_context& program) {
  const demo_folder folder;
  for (const auto& [name, text] : embedded_topologies()) {
    std::ofstream out = folder.create(name);
    folder.write(out, text);
  }
  const std::string config = flags.config.value_or(folder.path());
  topology_run pipeline = demo_pipeline(flags, config, program.shows_view());
  if (flags.config) pipeline.settings.emplace("sources.reader.path", folder.path() + "/match.csv");
  const auto results = program.plain_file_of(pipeline, "results");

  if (!flags.sensors) {
    const std::uint64_t rows = simulate_demo_match(flags, folder, program);
    program.print_message(fmt::format("simulated {} sensor rows of a match", rows));
  }
  if (program.stop_was_requested()) {
    program.print_message("stopped by a signal before the run began");
    return 0;
  }
  const int status = program.run(pipeline);
  // The report cannot read its results back from a pipe.
  if (status == 0 && results && std::filesystem::is_regular_file(*results)) {
    program.print_result(summarise(*results, config + "/match.toml"));
  }
  return status;
}

}  // namespace

command_spec demo_command() {
  const auto flags = std::make_shared<demo_flags>();
  std::vector<argument_spec> arguments = match_flags(flags->match);
  arguments.push_back({"--out", "FILE", "Keep the results, as JSON Lines; - is standard output",
                       [flags](const std::string& path) {
                         if (path.empty()) throw user_error("--out needs a value");
                         flags->out = path;
                       }});
  // With these, `./dev run` is the demo on the files of a checkout. Help leaves them out.
  arguments.push_back({"--config", "FOLDER", "", store_in(flags->config)});
  arguments.push_back({"--sensors", "FILE", "", store_in(flags->sensors)});
  arguments.push_back({"--keep-sensors", "FILE", "", store_in(flags->keep_sensors)});
  return {.name = "demo",
          .description = "Simulate a soccer match, analyse it and report",
          .examples = "Examples:\n  cep demo --minutes 1 --out results.jsonl\n  cep demo --ui",
          .arguments = std::move(arguments),
          .run = [flags](command_context& program) { return run_demo(*flags, program); },
          .runs_topology = true};
}

}  // namespace cep::soccer
