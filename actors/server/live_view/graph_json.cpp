#include "actors/server/live_view/graph_json.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <boost/json/value.hpp>
#include <fmt/format.h>

#include "actors/coordinator/taps.hpp"
#include "actors/server/json_text.hpp"
#include "libcep/topology/parts.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {
namespace {

/// The user, path and query of a URL are often secrets, and a page is often shown to others. This
/// is no job for a parser: the URLs are anywhere in a text, and a malformed one has secrets too.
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

boost::json::object setting_as_json(const std::string& key, const setting_value& item,
                                    bool is_written) {
  return {{"key", key},
          {"value", without_url_secrets(std::visit(setting_words{}, item))},
          {"written", is_written}};
}

template <class Type>
std::vector<setting_spec> specs_for(const topology_table& table,
                                    const registry::by_name<Type>& types) {
  const auto found = types.find(spelling_of(table, "type"));
  return found == types.end() ? std::vector<setting_spec>() : found->second.accepts;
}

boost::json::object part_as_json(std::string_view kind, const topology_table& table,
                                 const std::vector<setting_spec>& specs) {
  boost::json::array shown;
  for (const topology_entry& entry : table.entries) {
    if (entry.value) shown.push_back(setting_as_json(entry.key, *entry.value, true));
  }
  for (const setting_spec& spec : specs) {
    if (!spec.fallback || table.find(spec.name) != nullptr) continue;
    shown.push_back(setting_as_json(spec.name, *spec.fallback, false));
  }
  return {{"name", table.name}, {"kind", kind}, {"settings", std::move(shown)}};
}

boost::json::array parts_as_json(const topology& written, const registry& types) {
  boost::json::array parts;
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
std::map<stage_id, boost::json::array> streams_by_stage(const wiring& actors) {
  std::map<stage_id, boost::json::array> streams;
  std::set<stream_id> seen;
  for (const bool is_read : {true, false}) {
    for (const std::string& name : actors.stages().stream_names()) {
      const auto in_use = stream_in_use(actors, name);
      if (in_use.has_value() != is_read) continue;
      const stream_id id = in_use.value_or(actors.stages().find_stream(name)->id);
      if (seen.insert(id).second) streams[id.stage].emplace_back(name);
    }
  }
  return streams;
}

}  // namespace

std::string graph_as_json(const wiring& actors, const topology& written, const registry& types) {
  const graph& stages = actors.stages();
  std::map<stage_id, boost::json::array> instances;
  for (const wired_actor& each : actors.actors()) instances[each.stage].emplace_back(each.name);
  auto streams = streams_by_stage(actors);
  boost::json::array running;
  for (const auto& [id, names] : instances) {
    const graph_stage& each = stages.at(id);
    boost::json::array inputs;
    for (const stream_id input : each.inputs) inputs.emplace_back(stages.at(input.stage).name);
    running.push_back(
        boost::json::object{{"name", each.name},
                            {"owner", owner_name(each.name)},
                            {"description", without_url_secrets(each.plan.description)},
                            {"actors", names},
                            {"inputs", std::move(inputs)},
                            {"streams", streams[id]}});
  }
  return json_text(boost::json::object{{"stages", std::move(running)},
                                       {"parts", parts_as_json(written, types)}});
}

}  // namespace cep
