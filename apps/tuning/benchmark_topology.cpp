#include "apps/tuning/benchmark_topology.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/topology/checkpoint_settings.hpp"
#include "libcep/topology/table_access.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

/// "max" would take the replay's actors away, and a thread may name them.
const std::string unbounded_speed = "1e30x";

void hash_instead(topology_table& sink, const format_list& formats) {
  // Its own format would register a schema.
  const output_format chosen =
      sink.find("schema_registry") != nullptr
          ? find_output_format(formats, "jsonl")
          : find_output_format(formats, spelling_of(sink, "format"), spelling_of(sink, "path"));
  const std::vector<setting_spec>& kept = chosen.traits().accepts;
  std::erase_if(sink.entries, [&](const topology_entry& entry) {
    return !outlasts_sink(entry) &&
           std::none_of(kept.begin(), kept.end(),
                        [&](const setting_spec& spec) { return spec.name == entry.key; });
  });
  const std::string& ending = chosen.request.ending;
  put_setting(sink, "type", std::string("hash"));
  put_setting(sink, "format", ending.empty() ? chosen.format.name : ending.substr(1));
}

[[noreturn]] void refuse_live_input(const stage_setup& setup, const std::string& what,
                                    const char* key) {
  throw user_error(fmt::format("{} reads {}, which cannot be read again for each run",
                               in_quotes(setup.name), what),
                   setup.values.where(key),
                   fmt::format("save some of its rows in a file, and give --from {}=FILE; or "
                               "--replay a run's checkpoint folder",
                               printable(setup.name)));
}

void add_replayable_file(const source_type& file, stage_setup setup, graph& stages) {
  const std::string path = setup.values.get<std::string>("path");
  std::error_code unknown;
  if (path == "-" || path == "/dev/stdin") refuse_live_input(setup, "standard input", "path");
  if (std::filesystem::is_other(path, unknown))
    refuse_live_input(setup, "a pipe or device", "path");
  if (setup.values.get<std::string>("speed") != "max") setup.values.set("speed", unbounded_speed);
  file.add(setup, stages);
}

void add_recorded(const source_type& type, stage_setup setup, const std::string& folder,
                  graph& stages) {
  setup.values = with_replayed_folder(setup.values, folder);
  if (is_feed_type(type)) setup.values.set("keep_rejected", false);
  type.add(setup, stages);
}

void describe_tables(std::string_view kind, const std::vector<topology_table>& tables,
                     std::vector<std::string>& lines) {
  for (const topology_table& table : tables) {
    for (const topology_entry& entry : table.entries) {
      if (entry.key == "parsers" || entry.key == "instances") continue;
      const auto* list =
          entry.value ? std::get_if<std::vector<std::string>>(&*entry.value) : nullptr;
      std::error_code unknown;
      const std::string folder =
          std::filesystem::weakly_canonical(std::filesystem::path(".") / entry.folder, unknown);
      lines.push_back(fmt::format("{}.{}.{} = {} in {}", kind, table.name, entry.key,
                                  list != nullptr ? absl::StrJoin(*list, "\t") : entry.spelling,
                                  folder));
    }
  }
}

}  // namespace

topology for_benchmarks(topology written, const registry& types,
                        const std::vector<recording>& recordings) {
  const source_type& file = types.sources().at("file");
  written = with_all_sinks(with_recordings(std::move(written), types, recordings), types);
  for (topology_table& source : written.sources) {
    if (spelling_of(source, "type") == "follow" && source.find("arrival_time") == nullptr) {
      read_file_instead(source, file);
    }
    std::erase_if(source.entries,
                  [](const topology_entry& entry) { return entry.key == "rejected_path"; });
    if (source.find("speed") != nullptr && spelling_of(source, "speed") != "max") {
      put_setting(source, "speed", unbounded_speed);
    }
  }
  for (topology_table& sink : written.sinks) hash_instead(sink, types.formats());
  written.checkpoints = {};
  return written;
}

registry benchmark_types(const registry& types, const std::optional<std::string>& replayed) {
  return with_sources_planned_by(
      types, [replayed](const source_type& type, const stage_setup& setup, graph& stages) {
        if (replayed && (is_feed_type(type) || is_recorded_pipe(type, setup, *replayed))) {
          return add_recorded(type, setup, *replayed, stages);
        }
        if (type.name != "file") refuse_live_input(setup, "a " + type.name + " feed", "type");
        add_replayable_file(type, setup, stages);
      });
}

topology on_one_thread(topology written) {
  written = on_this_host(std::move(written));
  written.threads.clear();
  put_setting(written.engine, "threads", std::int64_t{1});
  for (topology_table& source : written.sources) {
    if (source.find("parsers") != nullptr) put_setting(source, "parsers", std::int64_t{1});
  }
  return written;
}

std::string computation_of(const topology& written) {
  std::vector<std::string> lines;
  describe_tables("sources", written.sources, lines);
  describe_tables("stages", written.stages, lines);
  describe_tables("queries", written.queries, lines);
  describe_tables("sinks", written.sinks, lines);
  describe_tables("defaults", written.defaults, lines);
  std::sort(lines.begin(), lines.end());
  return absl::StrJoin(lines, "\n");
}

}  // namespace cep
