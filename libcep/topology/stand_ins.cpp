#include "libcep/topology/stand_ins.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/operators/source/metadata.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"
#include "libcep/topology/checkpoint_settings.hpp"
#include "libcep/topology/parts.hpp"
#include "libcep/topology/table_access.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

constexpr const char* file_stand_in = "stand_in";

const std::vector<std::string>* list_in(const topology_table& table, std::string_view key) {
  const topology_entry* entry = table.find(key);
  return entry != nullptr && entry->value ? std::get_if<std::vector<std::string>>(&*entry->value)
                                          : nullptr;
}

/// A recording holds the metadata and the time of arrival as columns like any other.
void expect_recorded_columns(topology_table& feed) {
  const std::string arrival = spelling_of(feed, "arrival_time");
  if (!arrival.empty() && feed.find("time") == nullptr) put_setting(feed, "time", arrival);
  std::vector<std::string> recorded;
  if (const auto* metadata = list_in(feed, "metadata")) {
    std::vector<std::string> places;
    for (const std::string& item : *metadata) {
      const metadata_request asked = parse_metadata_request(item);
      if (asked.is_place()) {
        places.push_back(item);
      } else {
        recorded.push_back(
            fmt::format("{} {}", quoted_name(asked.shown()), to_string(metadata_type(asked.key))));
      }
    }
    put_setting(feed, "metadata", places);
  }
  const auto* declared = list_in(feed, "columns");
  if (declared == nullptr) return;
  std::vector<std::string> all = *declared;
  all.insert(all.end(), recorded.begin(), recorded.end());
  if (!arrival.empty()) all.push_back(arrival + " TIMESTAMP");
  if (all != *declared) put_setting(feed, "columns", all);
}

topology_table& source_called(topology& written, const recording& given) {
  if (topology_table* source = find_part(written.sources, given.source)) return *source;
  return table_named(written.sources, given.source, given.where);
}

std::string stand_in_path(const std::string& folder, std::string name) {
  std::replace(name.begin(), name.end(), '/', '_');
  return std::filesystem::path(folder) / (name + ".jsonl");
}

void refuse_to_overwrite(const topology_table& table, const std::vector<std::string>& stand_ins) {
  const topology_entry* entry = table.find("path");
  if (entry == nullptr) return;
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code unknown;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
  };
  const auto real = resolved(std::filesystem::path(entry->folder) / entry->spelling);
  for (const std::string& path : stand_ins) {
    if (resolved(path) != real) continue;
    throw user_error(fmt::format("--sinks-to would overwrite {}, which is the real output of {}",
                                 in_quotes(path), in_quotes(table.name)),
                     entry->value_place, "name another folder");
  }
}

[[noreturn]] void refuse_real_peer(const stage_setup& source, const std::string& what) {
  throw user_error(fmt::format("--sinks-to contacts no peer, and {} would read a real {}",
                               in_quotes(source.name), what),
                   source.values.where("type"),
                   fmt::format("save some of its rows in a file, and give --from {}=FILE",
                               printable(source.name)));
}

}  // namespace

bool is_feed_type(const source_type& type) {
  return std::ranges::count(type.accepts, "rejected_path", &setting_spec::name) > 0;
}

bool is_recorded_pipe(const source_type& type, const stage_setup& setup,
                      const std::string& replayed) {
  if (type.name != "file") return false;
  const auto& path = setup.values.get<std::string>("path");
  std::error_code unknown;
  return (path == "/dev/stdin" || !std::filesystem::is_regular_file(path, unknown)) &&
         std::filesystem::is_directory(feed_log_path(replayed, setup.name), unknown);
}

void read_file_instead(topology_table& feed, const source_type& file) {
  expect_recorded_columns(feed);
  if (spelling_of(feed, "type") == "postgres") put_setting(feed, "time", std::string("none"));
  std::erase_if(feed.entries, [&](const topology_entry& entry) {
    return entry.key == "arrival_time" ||
           std::ranges::count(file.accepts, entry.key, &setting_spec::name) == 0;
  });
  put_setting(feed, "type", file.name);
}

topology with_recordings(topology written, const registry& types,
                         const std::vector<recording>& recordings) {
  const source_type& file = types.sources().at("file");
  for (const recording& given : recordings) {
    topology_table& source = source_called(written, given);
    const std::string type = spelling_of(source, "type");
    const bool is_live = type != file.name || source.find("arrival_time") != nullptr;
    if (is_live && types.sources().contains(type)) read_file_instead(source, file);
    source.put({.key = "path",
                .value = given.path,
                .spelling = given.path,
                .key_place = given.where,
                .value_place = given.where});
  }
  return written;
}

topology with_all_sinks(topology written, const registry& types) {
  problem_list problems = written.problems;
  const engine_options options = read_engine_options(written.engine, {}, problems);
  read_checkpoint_settings(written.checkpoints, problems);
  std::vector<topology_table> sinks =
      read_parts(written, types, options, rule_sets::rule_compiler(), problems).sinks;
  if (!problems.empty()) throw user_error(std::move(problems));
  written.sinks = std::move(sinks);
  return written;
}

topology on_this_host(topology written) {
  written.nodes.clear();
  written.cluster = {};
  for (topology_table& thread : written.threads) {
    std::erase_if(thread.entries, [](const topology_entry& entry) { return entry.key == "node"; });
  }
  return written;
}

bool outlasts_sink(const topology_entry& entry) {
  return entry.key == "input" || (entry.key == "on_refusal" && entry.spelling == "skip");
}

stage_type as_stand_in(stage_type sink) {
  sink.accepts.push_back({"on_refusal", setting_type::text, "That of the sink which it replaces."});
  sink.plan = [plan_sink = std::move(sink.plan)](const stage_setup& setup) {
    stage_plan plan = plan_sink(setup);
    if (!setup.values.has("on_refusal")) return plan;
    plan.outputs = {rejected_output(tie_source::none)};
    plan.identity.role = stage_role::sink;
    return plan;
  };
  return sink;
}

topology with_sinks_in(const std::string& folder, topology written, const registry& types) {
  written = with_all_sinks(std::move(written), types);
  std::vector<std::string> paths;
  paths.reserve(written.sinks.size());
  for (const topology_table& sink : written.sinks)
    paths.push_back(stand_in_path(folder, sink.name));
  for (topology_table& sink : written.sinks) {
    refuse_to_overwrite(sink, paths);
    std::erase_if(sink.entries, std::not_fn(outlasts_sink));
    put_setting(sink, "type", std::string(file_stand_in));
    put_setting(sink, "path", stand_in_path(folder, sink.name));
  }
  written.checkpoints = {};
  // Another host's cores need not exist here.
  for (topology_table& thread : written.threads) {
    if (thread.find("node") == nullptr) continue;
    std::erase_if(thread.entries, [](const topology_entry& entry) { return entry.key == "core"; });
  }
  return on_this_host(std::move(written));
}

registry types_with_sinks_in(const std::string& folder, const registry& types,
                             const std::optional<std::string>& replayed) {
  registry all = with_sources_planned_by(
      types, [folder, replayed](const source_type& type, stage_setup setup, graph& stages) {
        if (replayed && is_recorded_pipe(type, setup, *replayed)) {
          setup.values = with_replayed_folder(setup.values, *replayed);
        }
        if (type.name == "postgres") refuse_real_peer(setup, "PostgreSQL table");
        if (!is_feed_type(type)) return type.add(setup, stages);
        settings& values = setup.values;
        if (replayed) {
          values = with_replayed_folder(values, *replayed);
        } else if (type.name != "follow" && !values.has("listen")) {
          refuse_real_peer(setup, type.name + " feed");
        }
        if (!values.has("keep_rejected") || values.get<bool>("keep_rejected")) {
          values.set("rejected_path", stand_in_path(folder, setup.name + ".rejected"));
        }
        type.add(setup, stages);
      });
  stage_type file = as_stand_in(types.sinks().at("file"));
  file.name = file_stand_in;
  all.add_sink(std::move(file));
  return all;
}

}  // namespace cep
