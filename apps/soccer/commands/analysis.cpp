#include "apps/soccer/commands/analysis.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <cep/document.hpp>
#include <cep/engine.hpp>
#include <fmt/format.h>

#include "apps/soccer/commands/commands.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/tracking/metadata.hpp"

namespace cep::soccer {
namespace {

namespace fs = std::filesystem;

using topology_settings = std::map<std::string, std::string>;

constexpr const char* nowhere = "/dev/null";

[[noreturn]] void refuse_folder(const std::string& folder) {
  const std::string reason = std::generic_category().message(errno);
  throw run_error(fmt::format("cannot write in {}: {}; TMPDIR can name another folder",
                              in_quotes(folder), reason));
}

/// What the first rows of a table show.
struct table_start {
  schema columns;
  std::optional<double> rows_a_second;

  bool has(std::string_view name) const { return find_column(columns, name).has_value(); }
  bool is_of_sensors() const {
    return columns.size() == sample_column_names.size() && (has("column1") || has("sid"));
  }
};

/// It has no columns if the file cannot be read, which the run will then report.
table_start start_of_table(const std::string& path) {
  table_start found;
  engine reader({.threads = 1});
  reader.on_warning([](const std::string&) {});
  reader.add_source("file", "file", {{"path", path}, {"time", "none"}});
  reader.add_query("start", "SELECT * FROM \"file\" LIMIT 2000");
  reader.subscribe_batches("start", [&](const schema& columns, const batch& rows) {
    if (!found.columns.empty()) return;
    found.columns = columns;
    for (const char* name : {"time", "timestamp"}) {
      const auto index = find_column(columns, name);
      if (!index || columns[*index].type != data_type::real) continue;
      const auto times = rows.column_at(*index).reals();
      const double seconds = times[rows.rows().back()] - times[rows.rows().front()];
      if (seconds > 0) found.rows_a_second = static_cast<double>(rows.size()) / seconds;
    }
  });
  try {
    reader.start();
    static_cast<void>(reader.wait());
  } catch (const std::runtime_error&) {
    return {};
  }
  return found;
}

/// A substitute's columns may be empty for longer than the source looks to infer their type.
void declare_places(const table_start& table, topology_settings& settings) {
  std::vector<std::string> types;
  for (const field& each : table.columns) {
    const std::string& name = each.name;
    const bool is_place = name.ends_with("_x") || name.ends_with("_y") || name == "ball_z" ||
                          name == "x" || name == "y" || name == "z";
    if (is_place && name.find(',') == name.npos) types.push_back(quoted_name(name) + " DOUBLE");
    if (name == "object") types.emplace_back("object VARCHAR");
  }
  if (!types.empty()) settings["sources.reader.types"] = fmt::to_string(fmt::join(types, ","));
}

void cut_into_fields(const tracking_metadata& facts, topology_settings& settings) {
  std::vector<std::string> columns(facts.field_count());
  for (std::size_t i = 0; i < columns.size(); ++i)
    columns[i] = fmt::format("field{} VARCHAR", i + 1);
  settings["sources.reader.format"] = "csv";
  settings["sources.reader.header"] = "false";
  settings["sources.reader.separator"] = std::string(1, facts.separator());
  settings["sources.reader.columns"] = fmt::to_string(fmt::join(columns, ","));
}

/// By the line's number, so that it needs no clock and does not wait through half time.
void replay_lines(double lines_a_second, topology_settings& settings) {
  settings["sources.reader.metadata"] = "line AS replayed_line";
  settings["sources.reader.time"] =
      fmt::format("replayed_line * {}:us", std::llround(1e6 / std::max(lines_a_second, 1.0)));
  settings["sources.reader.speed"] = "1x";
}

bool is_file(const std::optional<std::string>& path) {
  std::error_code unknown;
  return path && *path != "-" && fs::is_regular_file(*path, unknown);
}

/// Sets what is particular to the input, and gives the name of its topology.
std::string describe_input(const analysis_request& asked, bool is_watched,
                           topology_settings& settings) {
  const bool has_match_file = asked.metadata && asked.metadata->ends_with(".toml");
  const bool is_provided =
      asked.metadata && !has_match_file &&
      fs::path(asked.input.value_or("")).filename().string().find(".csv") == std::string::npos;
  const bool is_stored = asked.is_simulated || is_file(asked.input);
  table_start table;
  if (is_stored && !asked.is_simulated && !has_match_file && !is_provided) {
    table = start_of_table(asked.input.value_or(""));
  }
  if (has_match_file || table.is_of_sensors() ||
      (asked.has_four_queries_only && !table.has("object") && !table.has("ball_x"))) {
    if (asked.metadata) settings["defaults.soccer.match"] = *asked.metadata;
    if (table.has("sid")) settings["sources.reader.header"] = "true";
    if (is_watched && is_stored) settings["sources.reader.speed"] = "1x";
    return asked.has_four_queries_only ? "sensor-report.toml" : "sensors.toml";
  }
  double rate_hz = tracking_metadata().rate_hz;
  if (asked.metadata) {
    settings["defaults.soccer.metadata"] = *asked.metadata;
    const tracking_metadata facts = read_metadata(*asked.metadata);
    if (is_provided) cut_into_fields(facts, settings);
    rate_hz = facts.rate_hz;
  }
  declare_places(table, settings);
  rate_hz = parse_double(asked.rate.value_or("")).value_or(rate_hz);
  if (is_watched && is_stored) replay_lines(table.rows_a_second.value_or(rate_hz), settings);
  return "optical.toml";
}

}  // namespace

work_folder::work_folder() {
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable == nullptr || *variable == '\0' ? "/tmp" : variable;
  path_ = parent + "/cep-soccer-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) refuse_folder(parent);
}

work_folder::~work_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::ofstream work_folder::create(std::string_view name) const {
  const fs::path file = fs::path(path_) / name;
  std::error_code shown_by_write;
  fs::create_directories(file.parent_path(), shown_by_write);
  return std::ofstream{file};
}

void work_folder::write(std::ofstream& out, std::string_view text) const {
  if (!(out << text << std::flush)) refuse_folder(path_);
}

analysis::analysis(const analysis_request& asked, const work_folder& folder,
                   const command_context& program) {
  for (const auto& [name, text] : embedded_topologies()) {
    std::ofstream out = folder.create(name);
    folder.write(out, text);
  }
  topology_settings& settings = planned_.settings;
  planned_.path = asked.config.value_or(folder.path()) + "/analysis/" +
                  describe_input(asked, program.shows_view(), settings);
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
}

int analysis::run(latest<report_state>& report, command_context& program) const {
  const auto page = program.plain_file_of(planned_, "report");
  const auto began = fs::file_time_type::clock::now() - std::chrono::seconds(2);
  const int status = program.run(planned_);
  if (status != 0) return status;
  if (const auto state = report.shown(); state && prints_summary_) {
    program.print_result(text_report(state->copy()));
  }
  // A run that stops at a checkpoint has not written it.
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
