#include "apps/cli/demo/demo.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include "apps/cli/console.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/topology_flags.hpp"
#include "apps/soccer/simulator/simulator.hpp"
#include "apps/soccer/summary.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/file_ending.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/load.hpp"

namespace cep::cli {
namespace {

class demo_folder {
 public:
  demo_folder() {
    const char* variable = std::getenv("TMPDIR");
    const std::string parent = variable == nullptr || *variable == '\0' ? "/tmp" : variable;
    path_ = parent + "/cep-demo-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) refuse(parent);
  }

  ~demo_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  demo_folder(const demo_folder&) = delete;
  demo_folder& operator=(const demo_folder&) = delete;

  std::string file(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

  std::ofstream create(std::string_view name) const {
    const std::filesystem::path path = file(name);
    std::error_code shown_by_write;
    std::filesystem::create_directories(path.parent_path(), shown_by_write);
    return std::ofstream{path};
  }

  void write(std::ofstream& out, std::string_view text) const {
    if (!(out << text << std::flush)) refuse(path_);
  }

 private:
  [[noreturn]] static void refuse(const std::string& folder) {
    const std::string reason = std::generic_category().message(errno);
    throw run_error(fmt::format("cannot write in {}: {}; TMPDIR can name another folder",
                                in_quotes(folder), reason));
  }

  std::string path_;
};

/// The `cep run` that the demo amounts to. The user's settings come last, and so win.
command demo_run(const command& given, const demo_folder& folder) {
  command pipeline = given;
  pipeline.what = action::run;
  pipeline.subject = folder.file("pipeline.toml");
  auto& settings = pipeline.overrides.assignments;
  if (given.ui) settings.insert(settings.begin(), "sources.reader.speed=1x");
  if (!given.soccer.out.empty()) {
    settings.insert(settings.begin(), "sinks.results.path=" + toml_string(given.soccer.out));
  }
  return pipeline;
}

/// Nothing if the report cannot read them back, as from a pipe or a compressed file.
std::optional<std::string> readable_results(const topology& written) {
  for (const topology_table& sink : written.sinks) {
    const topology_entry* entry = sink.name == "results" ? sink.find("path") : nullptr;
    const auto* text = entry && entry->value ? std::get_if<std::string>(&*entry->value) : nullptr;
    if (!text || *text == "-" || ending_of(*text).compress != nullptr) continue;
    return resolve_path(*text, entry->folder, {});
  }
  return std::nullopt;
}

/// Says whether it came to the end, and was not stopped by a signal.
bool simulate_demo_match(const soccer_flags& flags, const demo_folder& folder) {
  progress_bar bar(false);
  std::ofstream rows = folder.create("match.csv");
  const auto take = [&](std::string_view lines) {
    folder.write(rows, lines);
    return !stop_was_requested();
  };
  const auto played = soccer::simulator::simulate({flags.minutes, flags.seed}, take,
                                                  [&](double share) { bar.show(share); });
  print_message(fmt::format("simulated {} sensor rows of a match", played.rows));
  return !stop_was_requested();
}

}  // namespace

exit_status run_demo(const command& given) {
  catch_stop_signals();
  mark_run_started();
  const demo_folder folder;
  for (const auto& [name, text] : embedded_topologies()) {
    std::ofstream out = folder.create(name);
    folder.write(out, text);
  }
  const command pipeline = demo_run(given, folder);
  const auto results = readable_results(topology_from_file(pipeline));

  if (!simulate_demo_match(given.soccer, folder)) {
    print_message("stopped by a signal before the run began");
    return exit_status::done;
  }
  const exit_status status = execute(pipeline);
  if (status == exit_status::done && results && std::filesystem::is_regular_file(*results)) {
    print_result(soccer::summarise(*results, folder.file("match.toml")));
  }
  return status;
}

}  // namespace cep::cli
