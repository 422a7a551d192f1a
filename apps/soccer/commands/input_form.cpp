#include "apps/soccer/commands/input_form.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <cep/document.hpp>
#include <cep/engine.hpp>
#include <fmt/format.h>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/tracking/frame_reader.hpp"

namespace cep::soccer {
namespace {

namespace fs = std::filesystem;

constexpr std::streamsize head_bytes = 256 * 1024;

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
table_start read_start(const std::string& path) {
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

/// A source reads far into a file to infer its types, which a large one need not pay for twice.
table_start start_of_table(const std::string& path, const work_folder& folder) {
  std::string head(head_bytes, '\0');
  if (!path.ends_with(".csv") || !std::ifstream(path).read(head.data(), head_bytes)) {
    return read_start(path);
  }
  std::ofstream copy = folder.create("head.csv");
  folder.write(copy, std::string_view(head).substr(0, head.rfind('\n')));
  return read_start(folder.path() + "/head.csv");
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

}  // namespace

std::string_view describe_input(const analysis_request& asked, bool is_watched,
                                const work_folder& folder, topology_settings& settings) {
  const std::string path = asked.input.value_or("");
  const auto is_named = [name = fs::path(path).filename().string()](std::string_view extension) {
    return name.find(extension) != std::string::npos;
  };
  const bool has_match_file = asked.metadata && asked.metadata->ends_with(".toml");
  const bool is_stored = asked.is_simulated || is_file(asked.input);
  const bool is_known =
      asked.is_simulated || has_match_file || (asked.metadata && is_named(".dat"));
  const table_start table = is_stored && !is_known ? start_of_table(path, folder) : table_start();
  const bool is_table = is_stored ? is_tracking_table(table.columns) : is_named(".csv");

  if (has_match_file || (!asked.metadata && table.is_of_sensors()) ||
      (asked.has_four_queries_only && !is_tracking_table(table.columns))) {
    if (asked.metadata) settings["defaults.soccer.match"] = *asked.metadata;
    if (table.has("sid")) settings["sources.reader.header"] = "true";
    if (is_watched && is_stored) settings["sources.reader.speed"] = "1x";
    return asked.has_four_queries_only ? "sensor-report.toml" : "sensors.toml";
  }
  double rate_hz = tracking_metadata().rate_hz;
  if (asked.metadata) {
    settings["defaults.soccer.metadata"] = *asked.metadata;
    const tracking_metadata facts = read_metadata(*asked.metadata);
    if (!is_table) cut_into_fields(facts, settings);
    rate_hz = facts.rate_hz;
  }
  if (!table.columns.empty() && (is_table || !asked.metadata)) {
    // The run would refuse it too, but in the terms of a topology that the user has not seen.
    plan_table_reader({path, {}, table.columns}, std::nullopt);
    declare_places(table, settings);
  }
  rate_hz = parse_double(asked.rate.value_or("")).value_or(rate_hz);
  if (is_watched && is_stored) replay_lines(table.rows_a_second.value_or(rate_hz), settings);
  return optical_topology;
}

}  // namespace cep::soccer
