#include "apps/cli/view_flag.hpp"

#include <utility>

#include "actors/connectors/http/url.hpp"
#include "actors/server/live_view/live_view.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/run_summary.hpp"
#include "apps/cli/signals.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/parts.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep::cli {
namespace {

const stage_type* type_named(const registry::by_name<stage_type>& types, std::string_view name) {
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

/// Messages place what it adds at the flag --ui.
class view_editor final : public topology_editor {
 public:
  view_editor(topology& written, const registry& types) : written_(written), types_(types) {}

  std::vector<written_part> stages() const override {
    return parts_of(written_.stages, types_.stages());
  }
  std::vector<written_part> sinks() const override {
    return parts_of(written_.sinks, types_.sinks());
  }

  std::string add_stage(const added_part& part) override {
    return written_.stages.emplace_back(table_for(part, types_.stages())).name;
  }
  std::string add_sink(const added_part& part) override {
    return written_.sinks.emplace_back(table_for(part, types_.sinks())).name;
  }

 private:
  using known_types = registry::by_name<stage_type>;

  topology_table filled_in(const topology_table& table, const known_types& known) const {
    const stage_type* type = type_named(known, spelling_of(table, "type"));
    return type == nullptr ? table : with_defaults(table, *type, written_);
  }

  std::vector<written_part> parts_of(const std::vector<topology_table>& tables,
                                     const known_types& known) const {
    std::vector<written_part> parts;
    for (const topology_table& each : tables) {
      const topology_table table = filled_in(each, known);
      parts.push_back({table.name, spelling_of(table, "type")});
      for (const topology_entry& entry : table.entries) parts.back().keys.push_back(entry.key);
    }
    return parts;
  }

  std::string unused_name(std::string name) const {
    while (find_part(written_.sources, name) || find_part(written_.stages, name) ||
           find_part(written_.queries, name) || find_part(written_.sinks, name)) {
      name += '_';
    }
    return name;
  }

  topology_table table_for(const added_part& part, const known_types& known) const {
    const location flag{std::make_shared<const document>(document{"--ui"})};
    topology_table table{unused_name(part.name), flag};
    table.put({"type", part.type, part.type, {}, flag, flag});
    table.put({"input", part.inputs, {}, {}, flag, flag, std::vector(part.inputs.size(), flag)});
    const stage_type* type = type_named(known, part.type);
    if (type == nullptr || part.settings_of.empty()) return table;
    const topology_table* shared = find_part(written_.stages, part.settings_of);
    if (shared == nullptr)
      throw user_error("there is no stage " + in_quotes(part.settings_of), flag);
    const topology_table values = filled_in(*shared, types_.stages());
    for (const setting_spec& accepted : type->accepts) {
      if (const topology_entry* entry = values.find(accepted.name)) table.put(*entry);
    }
    return table;
  }

  topology& written_;
  const registry& types_;
};

std::optional<std::string> answer_of_extensions(std::string_view path, std::string_view target) {
  const view_request asked{path,
                           [target](std::string_view name) { return query_value(target, name); }};
  for (const view_extension& each : program_extensions().views()) {
    if (auto answer = each.answer ? each.answer(asked) : std::nullopt) return answer;
  }
  return std::nullopt;
}

/// The view ends with the run, which on files is soon.
void suggest_replay(live_topology& live) {
  const auto actors = live.running().actors();
  const auto written = live.written();
  std::string timed;
  for (const topology_table& source : written->sources) {
    const named_stream* rows = actors->stages().find_stream(source.name);
    if (rows == nullptr || !rows->finite || source.find("speed") != nullptr) return;
    if (rows->timed && timed.empty()) timed = source.name;
  }
  if (timed.empty()) return;
  print_message("the input is read at full speed; to watch it in real time, add --set sources." +
                printable(timed) + ".speed=1x");
}

}  // namespace

topology prepared_for_view(topology written) {
  view_editor editor(written, program_types());
  for (const view_extension& each : program_extensions().views()) {
    if (each.prepare) each.prepare(editor);
  }
  return written;
}

void serve_view(control_server& server, const std::shared_ptr<live_topology>& live,
                const registry& types) {
  serve_run(server, live, view_options{live, &types, embedded_pages(), answer_of_extensions});
  print_message("the live view is at " + server.view()->address(server.port()));
  suggest_replay(*live);
}

void show_end(control_server& server, const run_result& result) {
  std::vector<std::string> lines = describe_counts(result, false);
  lines.insert(lines.begin(), result.failures.begin(), result.failures.end());
  server.view()->show_end(result.succeeded(), stop_was_requested(), lines);
}

}  // namespace cep::cli
