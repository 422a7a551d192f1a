#include "apps/cli/view_flag.hpp"

#include <utility>

#include "actors/connectors/http/url.hpp"
#include "actors/server/live_view/live_view.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/control_commands.hpp"
#include "apps/cli/run_summary.hpp"
#include "apps/soccer/view/view.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::cli {
namespace {

const std::shared_ptr<soccer::game_screen>& pitch_screen() {
  static const auto screen = std::make_shared<soccer::game_screen>();
  return screen;
}

std::optional<std::int64_t> whole_parameter(std::string_view target, const std::string& name) {
  const auto text = query_value(target, name);
  if (!text) return std::nullopt;
  if (const auto number = parse_bigint(*text)) return number;
  throw user_error(in_quotes(name) + " has to be a whole number, not " + in_quotes(*text));
}

std::optional<std::string> answer_for_pitch(std::string_view path, std::string_view target) {
  const auto state = pitch_screen()->shown();
  if (path == "/view/game") return state ? soccer::game_as_json(*state) : "null";
  if (!state) return std::nullopt;
  if (path == "/view/frames") {
    return soccer::frames_as_json(*state, whole_parameter(target, "after"));
  }
  if (path != "/view/heat") return std::nullopt;
  return soccer::heat_as_json(*state, {query_value(target, "grid"), query_value(target, "win"),
                                       whole_parameter(target, "player")});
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

stage_type pitch_sink_type() { return soccer::view_type(pitch_screen()); }

topology prepared_for_view(topology written) {
  soccer::add_view(written);
  return written;
}

std::unique_ptr<control_server> start_view(const std::shared_ptr<live_topology>& live,
                                           const registry& types, control_options options) {
  options.view = view_options{live, &types, embedded_pages(), answer_for_pitch};
  auto server = start_control(live, std::move(options));
  print_message("the live view is at " + server->view()->address(server->port()));
  suggest_replay(*live);
  return server;
}

void show_end(control_server& server, const run_result& result) {
  std::vector<std::string> lines = describe_counts(result, false);
  lines.insert(lines.begin(), result.failures.begin(), result.failures.end());
  server.view()->show_end(result.succeeded(), lines);
}

}  // namespace cep::cli
