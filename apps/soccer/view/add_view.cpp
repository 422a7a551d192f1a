// Finds in a topology the streams that the pitch shows.
#include <algorithm>
#include <vector>

#include "apps/soccer/view/view.hpp"

namespace cep::soccer {
namespace {

using written_part = topology_editor::written_part;

const written_part* first_of_type(const std::vector<written_part>& parts, std::string_view type) {
  const auto found = std::find_if(parts.begin(), parts.end(),
                                  [&](const written_part& each) { return each.type == type; });
  return found == parts.end() ? nullptr : &*found;
}

bool names_match_file(const written_part& part) {
  return std::find(part.keys.begin(), part.keys.end(), "match") != part.keys.end();
}

}  // namespace

void add_pitch(topology_editor& topology) {
  const std::vector<written_part> stages = topology.stages();
  const written_part* enricher = first_of_type(stages, "soccer.enricher");
  const written_part* contact = first_of_type(stages, "soccer.ball_contact");
  if (enricher == nullptr || contact == nullptr || !names_match_file(*enricher)) return;
  if (first_of_type(topology.sinks(), view_type_name) != nullptr) return;

  // The stage that sums the ticks of another is added if SQL or nothing does that.
  const auto totals_of = [&](const written_part& ticking, const char* type, const char* new_name) {
    if (const written_part* found = first_of_type(stages, type)) return found->name;
    return topology.add_stage({new_name, type, {ticking.name + ".ticks"}});
  };
  std::vector<std::string> inputs = {enricher->name, contact->name};
  for (const written_part& each : stages) {
    if (each.type == "soccer.heatmap") inputs.push_back(each.name + ".changes");
  }
  if (const auto* shots = first_of_type(stages, "soccer.shots")) inputs.push_back(shots->name);
  const std::string possession = totals_of(*contact, "soccer.possession", "pitch_possession");
  inputs.insert(inputs.end(), {possession, possession + ".teams"});
  if (const auto* tracker = first_of_type(stages, "soccer.running")) {
    inputs.push_back(totals_of(*tracker, "soccer.running_totals", "pitch_running"));
  }
  topology.add_sink({"pitch", std::string(view_type_name), inputs, enricher->name});
}

}  // namespace cep::soccer
