#include "actors/coordinator/tables/tracked_tables.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "libcep/migration/stale_tables.hpp"
#include "libcep/topology/table_refresh.hpp"

namespace cep {
namespace {

std::uint64_t new_version(const std::stop_token& /*stop*/) {
  return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
}

/// A user's type of source may mean something else by the setting.
std::optional<duration> refresh_of_source(const source_memory::planned_source& source) {
  return source.type == "file" || source.type == "postgres" ? refresh_of(source.values)
                                                            : std::nullopt;
}

bool is_on_this_host(const stage_spec& spec) { return spec.threads.at(0).node.empty(); }

std::vector<std::shared_ptr<recovery_gate>> gates_of(const replaceable_table& table,
                                                     const wiring& actors,
                                                     const traced_graph& graph) {
  std::vector<std::shared_ptr<recovery_gate>> gates;
  for (const stage_id reader : table.stream_readers) {
    const source_hooks* hooks = hooks_of(actors.stages().at(reader).plan);
    if (hooks == nullptr || !hooks->gate || !is_on_this_host(graph.at(reader))) return {};
    gates.push_back(hooks->gate);
  }
  return gates;
}

tracked_tables tables_of_joins(const wiring& actors, const placement& threads,
                               const source_memory& sources) {
  const traced_graph graph(specs_of(actors, threads));
  const auto planned = sources.latest();
  tracked_tables tables;
  for (const replaceable_table& each : replaceable_tables(graph)) {
    const stage_spec& reader = graph.at(each.reader);
    const source_hooks* hooks = hooks_of(actors.stages().at(each.reader).plan);
    if (hooks == nullptr || !hooks->version) continue;
    const auto& source = *planned.at(reader.name);
    tracked_table table{reader.name, hooks->version, refresh_of_source(source)};
    if (!is_on_this_host(reader)) {
      if (!table.refresh) continue;
      if (table.refresh == duration(0)) {
        throw user_error("a file on a node cannot be watched", source.values.where("refresh"),
                         "give a duration, or place the source on the coordinator");
      }
      table.version = new_version;
    } else if (!reader.files_read.empty()) {
      table.file = reader.files_read.front();
    }
    for (const stage_id loader : each.loaders) table.loaders.insert(graph.at(loader).name);
    for (const stage_id stream : each.stream_readers) table.streams.insert(graph.at(stream).owner);
    table.gates = gates_of(each, actors, graph);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace

tracked_tables track_tables(const wiring& actors, const placement& threads,
                            const source_memory& sources) {
  const bool looks_up = std::ranges::any_of(actors.stages().stages(), [](const graph_stage& each) {
    return each.plan.identity.role == stage_role::table_join;
  });
  tracked_tables tables = looks_up ? tables_of_joins(actors, threads, sources) : tracked_tables();
  for (const auto& [name, source] : sources.latest()) {
    if (!refresh_of_source(*source) || std::ranges::count(tables, name, &tracked_table::name) > 0)
      continue;
    throw user_error(
        in_quotes(name) +
            " cannot be refreshed, since it is not only a table that rows are looked up in",
        source->values.where("refresh"),
        "its rows may go only to joins, with time = \"none\" if it has a time; none of those may "
        "have "
        "changes on its other side, or give the table's rows that matched nothing");
  }
  return tables;
}

table_versions look_at_tables(const tracked_tables& tables, const table_versions& known,
                              const std::function<void(const std::string&)>& complain,
                              const std::stop_token& stop) {
  table_versions versions;
  for (const tracked_table& table : tables) {
    std::string& version = versions[table.name];
    try {
      version = std::to_string(table.version(stop));
    } catch (const user_error& problem) {
      if (!known.contains(table.name)) continue;
      version = known.at(table.name);
      complain(staying_table(table.name, problem.problems().front().message));
    }
  }
  return versions;
}

std::string staying_table(const std::string& name, const std::string& reason) {
  return "the table " + in_quotes(name) + " stays as it was: " + reason;
}

std::set<std::string> edited_tables(const table_versions& before, const table_versions& now) {
  std::set<std::string> edited;
  for (const auto& [name, version] : now) {
    if (before.contains(name) && before.at(name) != version) edited.insert(name);
  }
  return edited;
}

}  // namespace cep
