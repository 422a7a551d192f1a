#include "actors/server/live_view/graph_json.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "actors/coordinator/taps.hpp"
#include "libcep/formats/json_array.hpp"
#include "libcep/formats/json_string.hpp"
#include "libcep/topology/parts.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {
namespace {

/// The user, path and query of a URL are often secrets, and a page is often shown to others.
std::string without_url_secrets(std::string text) {
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string::npos;) {
    at += 3;
    const std::size_t end = std::min(text.find_first_of(" \t\r\n'\"", at), text.size());
    const std::string rest = text.substr(at, end - at);
    const std::string authority = rest.substr(0, rest.find_first_of("/?#"));
    const std::string host = authority.substr(authority.rfind('@') + 1);
    text.replace(at, end - at, host + (rest.size() > authority.size() + 1 ? "/..." : ""));
  }
  return text;
}

struct setting_words {
  std::string operator()(const std::vector<std::string>& items) const {
    return fmt::format("{}", fmt::join(items, ", "));
  }
  std::string operator()(duration length) const { return to_string(length); }
  template <class Plain>
  std::string operator()(const Plain& item) const {
    return fmt::format("{}", item);
  }
};

std::string setting_as_json(const std::string& key, const setting_value& item, bool is_written) {
  return fmt::format(R"({{"key":{},"value":{},"written":{}}})", json_string(key),
                     json_string(without_url_secrets(std::visit(setting_words{}, item))),
                     is_written);
}

template <class Type>
std::vector<setting_spec> specs_for(const topology_table& table,
                                    const registry::by_name<Type>& types) {
  const auto found = types.find(spelling_of(table, "type"));
  return found == types.end() ? std::vector<setting_spec>() : found->second.accepts;
}

std::string part_as_json(std::string_view kind, const topology_table& table,
                         const std::vector<setting_spec>& specs) {
  std::vector<std::string> shown;
  for (const topology_entry& entry : table.entries) {
    if (entry.value) shown.push_back(setting_as_json(entry.key, *entry.value, true));
  }
  for (const setting_spec& spec : specs) {
    if (!spec.fallback || table.find(spec.name) != nullptr) continue;
    shown.push_back(setting_as_json(spec.name, *spec.fallback, false));
  }
  return fmt::format(R"({{"name":{},"kind":"{}","settings":[{}]}})", json_string(table.name), kind,
                     fmt::join(shown, ","));
}

std::vector<std::string> parts_as_json(const topology& written, const registry& types) {
  std::vector<std::string> parts;
  parts.reserve(written.sources.size() + written.stages.size() + written.queries.size() +
                written.sinks.size());
  for (const topology_table& table : written.sources) {
    parts.push_back(part_as_json("source", table, specs_for(table, types.sources())));
  }
  for (const topology_table& table : written.stages) {
    const stage_type& type = types.stages().at(spelling_of(table, "type"));
    parts.push_back(part_as_json("stage", with_defaults(table, type, written), type.accepts));
  }
  for (const topology_table& table : written.queries) {
    parts.push_back(part_as_json("query", table, {}));
  }
  for (const topology_table& table : written.sinks) {
    parts.push_back(part_as_json("sink", table, specs_for(table, types.sinks())));
  }
  return parts;
}

/// One name for each stream, and first those that something reads, since only they are sure to
/// have rows.
std::map<stage_id, std::vector<std::string>> streams_by_stage(const wiring& actors) {
  std::map<stage_id, std::vector<std::string>> streams;
  std::set<stream_id> seen;
  for (const bool is_read : {true, false}) {
    for (const std::string& name : actors.stages().stream_names()) {
      const auto in_use = stream_in_use(actors, name);
      if (in_use.has_value() != is_read) continue;
      const stream_id id = in_use.value_or(actors.stages().find_stream(name)->id);
      if (seen.insert(id).second) streams[id.stage].push_back(name);
    }
  }
  return streams;
}

}  // namespace

std::string graph_as_json(const wiring& actors, const topology& written, const registry& types) {
  const graph& stages = actors.stages();
  std::map<stage_id, std::vector<std::string>> instances;
  for (const wired_actor& each : actors.actors()) instances[each.stage].push_back(each.name);
  auto streams = streams_by_stage(actors);
  const auto stage_as_json = [&](const auto& running) {
    const graph_stage& each = stages.at(running.first);
    const auto maker = [&](stream_id input) { return json_string(stages.at(input.stage).name); };
    return fmt::format(
        R"({{"name":{},"owner":{},"description":{},"actors":{},"inputs":{},"streams":{}}})",
        json_string(each.name), json_string(owner_name(each.name)),
        json_string(without_url_secrets(each.plan.description)),
        json_array(running.second, json_string), json_array(each.inputs, maker),
        json_array(streams[running.first], json_string));
  };
  return fmt::format(R"({{"stages":{},"parts":[{}]}})", json_array(instances, stage_as_json),
                     fmt::join(parts_as_json(written, types), ","));
}

}  // namespace cep
