#include "libcep/topology/sink_tables.hpp"

#include <utility>

#include "libcep/plan/bind/table_options.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {
namespace {

topology_table sink_of(const sql::create_table& table, const std::string& folder) {
  table_connector connector = connector_of(table, table_role::sink);
  const location& named_at = connector.type.where;
  connector.settings.push_back({"type", connector.type.text, named_at, named_at});
  topology_table sink{table.name.text, table.name.where};
  for (table_setting& each : connector.settings) {
    const auto* text = std::get_if<std::string>(&each.value);
    const auto* list = std::get_if<std::vector<std::string>>(&each.value);
    sink.put({each.key, each.value, text != nullptr ? *text : "", folder, each.key_place,
              each.value_place, std::vector(list != nullptr ? list->size() : 0, each.value_place)});
  }
  return sink;
}

bool prints(const topology_table& sink) {
  return spelling_of(sink, "type") == "file" && spelling_of(sink, "path") == "-";
}

}  // namespace

void add_sink_tables(const std::string& query, const sql::script& script, const std::string& folder,
                     std::vector<topology_table>& sinks) {
  std::vector<topology_table> made;
  std::vector<std::string> printed;
  for (const sql::create_table* table : written_tables(script)) {
    topology_table sink = sink_of(*table, folder);
    const std::string input = written_stream(query, table->name.text);
    if (prints(sink)) printed.push_back(input);
    if (prints(sink) && printed.size() > 1) continue;
    put_setting(sink, "input", input);
    made.push_back(std::move(sink));
  }
  for (topology_table& sink : made) {
    // Standard output takes one sink, and only JSON Lines can hold rows with different columns.
    const bool shares = prints(sink) && printed.size() > 1;
    if (shares) put_setting(sink, "input", printed);
    if (prints(sink) && sink.find("format") == nullptr)
      put_setting(sink, "format", std::string(shares ? "jsonl" : "csv"));
    topology_table* given = find_part(sinks, sink.name);
    if (given == nullptr) {
      sinks.push_back(std::move(sink));
      continue;
    }
    const bool replaces = given->find("type") != nullptr;
    for (const topology_entry& entry : sink.entries) {
      if (given->find(entry.key) == nullptr && (!replaces || entry.key == "input"))
        given->put(entry);
    }
  }
}

}  // namespace cep
