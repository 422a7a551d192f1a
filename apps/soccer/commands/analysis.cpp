#include "apps/soccer/commands/analysis.hpp"

#include <filesystem>
#include <system_error>

#include <absl/strings/str_replace.h>
#include <cep/document.hpp>

#include "apps/soccer/commands/commands.hpp"

namespace cep::soccer {
namespace {

namespace fs = std::filesystem;

constexpr const char* nowhere = "/dev/null";
constexpr const char* rejected_rows = "reader.rejected.jsonl";

/// A feed stores the rows that it rejects beside its topology, whose folder is about to be removed.
void keep_rejected_rows(const fs::path& stored, command_context& program) {
  std::ifstream rows(stored);
  if (!rows) return;
  if (!(std::ofstream(rejected_rows, std::ios::app) << rows.rdbuf() << std::flush)) {
    throw run_error("cannot keep the rejected rows in " + in_quotes(rejected_rows));
  }
  program.print_message(std::string("the rejected rows were moved to ") + rejected_rows);
}

/// Gives the folder whose `analysis/` is run. If the user's own has none, as in release 0.1, the
/// shipped one extends the pipeline that is there.
std::string lay_out_topologies(const std::optional<std::string>& own, const work_folder& folder) {
  std::error_code unknown;
  if (own && (fs::exists(*own + "/analysis", unknown) || !fs::exists(*own, unknown))) return *own;
  if (own) fs::create_directory_symlink(fs::absolute(*own), folder.path() + "/own");
  const std::string base = own ? "../own/pipeline.toml" : "../pipeline.toml";
  for (const auto& [name, text] : embedded_topologies()) {
    std::ofstream out = folder.create(name);
    folder.write(out, absl::StrReplaceAll(std::string(text), {{"../pipeline.toml", base}}));
  }
  return folder.path();
}

}  // namespace

analysis::analysis(const analysis_request& asked, const work_folder& folder,
                   const command_context& program)
    : rejected_(folder.path() + "/analysis/" + rejected_rows) {
  topology_settings& settings = planned_.settings;
  const std::string_view topology = describe_input(asked, program.shows_view(), folder, settings);
  planned_.path = lay_out_topologies(asked.config, folder) + "/analysis/" + std::string(topology);
  const auto set = [&](const char* key, const std::optional<std::string>& text) {
    if (text) settings[key] = *text;
  };
  set("sources.reader.path", asked.input);
  set("defaults.soccer.pitch", asked.pitch);
  set("stages.positions.frame_rate", asked.rate);
  set("stages.positions.home_attacks", asked.home_attacks);
  set("sinks.results.path", asked.out.value_or(nowhere));
  set("sinks.report.path", asked.report);
  if (asked.is_simulated) set("sinks.report.title", "A simulated match");

  // Results that go to a pipe may be going to standard output.
  std::error_code unknown;
  const auto results = program.plain_file_of(planned_, "results");
  prints_summary_ = results ? *results == nowhere || !fs::is_other(*results, unknown)
                            : !asked.has_four_queries_only && asked.out.value_or("-") != "-";
  // A whole match has hundreds of megabytes of results, which need not be written to be lost.
  if (results == nowhere && topology == optical_topology) {
    settings["sinks.results.input"] = "positions.match";
  }
}

int analysis::run(latest<report_state>& report, command_context& program) const {
  const auto page = program.plain_file_of(planned_, "report");
  const auto began = fs::file_time_type::clock::now() - std::chrono::seconds(2);
  const int status = program.run(planned_);
  keep_rejected_rows(rejected_, program);
  if (status != 0) return status;
  if (const auto state = report.shown(); state && prints_summary_) {
    program.print_result(text_report(state->copy()));
  }
  // A run that stops at a checkpoint has written it only if a period has ended.
  std::error_code unwritten;
  if (page && fs::last_write_time(*page, unwritten) >= began) {
    program.print_message("the report is in " + printable(*page));
  }
  return status;
}

command_spec analyse_command(const std::shared_ptr<latest<report_state>>& report) {
  const auto asked = std::make_shared<analysis_request>();
  return {
      .name = "soccer analyse",
      .description = "Analyse a match from optical tracking or sensor rows",
      .examples =
          "Examples:\n  cep soccer analyse tracking.csv --report report.html\n"
          "  cep soccer analyse match.dat --metadata match.xml --out results.jsonl --ui",
      .arguments = {{"FILE", "",
                     "Long or wide CSV, Tracab, EPTS or sensor rows; - is standard input",
                     store_in(asked->input)},
                    file_flag("--metadata", "Tracab's or EPTS's XML, or the sensors' match file",
                              asked->metadata),
                    {"--rate", "HZ", "Frame numbers in a second (default: the metadata's, or 25)",
                     store_in(asked->rate)},
                    {"--pitch", "LxW", "The pitch in metres (default: the metadata's, or 105x68)",
                     store_in(asked->pitch)},
                    {"--home-attacks", "left|right", "In the first period (default: inferred)",
                     store_in(asked->home_attacks)},
                    file_flag("--out", "Keep the results, as JSON Lines; - is standard output",
                              asked->out),
                    file_flag("--report", "Write the match report, as HTML", asked->report)},
      .run =
          [=](command_context& program) {
            const work_folder folder;
            return analysis(*asked, folder, program).run(*report, program);
          },
      .runs_topology = true};
}

}  // namespace cep::soccer
