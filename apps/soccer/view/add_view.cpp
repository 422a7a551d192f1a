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

class pitch_adder {
 public:
  explicit pitch_adder(topology_editor& topology)
      : topology_(topology), stages_(topology.stages()), sinks_(topology.sinks()) {}

  void add() {
    const written_part* enricher = stage_of("soccer.enricher");
    const written_part* contact = stage_of("soccer.ball_contact");
    const written_part* positions = stage_of("soccer.positions");
    const written_part* play = stage_of("soccer.play");
    if (enricher != nullptr && contact != nullptr && names_match_file(*enricher)) {
      add_for_sensors(enricher->name, contact->name);
    } else if (positions != nullptr && play != nullptr && !names_match_file(*positions)) {
      add_for_optical(positions->name, play->name);
    }
  }

 private:
  const written_part* stage_of(std::string_view type) const { return first_of_type(stages_, type); }
  bool has_sink(std::string_view type) const { return first_of_type(sinks_, type) != nullptr; }

  /// The name of the topology's stage of that type. This one is added if it has none.
  std::string find_or_add(const topology_editor::added_part& part) {
    const written_part* found = stage_of(part.type);
    return found != nullptr ? found->name : topology_.add_stage(part);
  }

  /// The stages that sum ticks are added if SQL or nothing does that.
  void add_totals(std::vector<std::string>& inputs, const std::string& contact,
                  const written_part* tracker) {
    const std::string possession =
        find_or_add({"pitch_possession", "soccer.possession", {contact + ".ticks"}});
    inputs.insert(inputs.end(), {possession, possession + ".teams"});
    if (tracker == nullptr) return;
    inputs.push_back(
        find_or_add({"pitch_running", "soccer.running_totals", {tracker->name + ".ticks"}}));
  }

  void add_for_sensors(const std::string& enricher, const std::string& contact) {
    const written_part* shots = stage_of("soccer.shots");
    if (!has_sink(view_type_name)) {
      std::vector<std::string> inputs = {enricher, contact};
      for (const written_part& each : stages_) {
        if (each.type == "soccer.heatmap") inputs.push_back(each.name + ".changes");
      }
      if (shots != nullptr) inputs.push_back(shots->name);
      add_totals(inputs, contact, stage_of("soccer.running"));
      topology_.add_sink({"pitch", std::string(view_type_name), inputs, enricher});
    }
    if (has_sink(report_type_name)) return;
    const std::string positions =
        find_or_add({"pitch_positions", "soccer.positions", {enricher}, enricher});
    std::vector<std::string> inputs = {positions};
    if (shots != nullptr) inputs.push_back(shots->name);
    add_report(positions, find_or_add({"pitch_play", "soccer.play", inputs, enricher}));
  }

  void add_for_optical(const std::string& positions, const std::string& play) {
    if (!has_sink(optical_view_type_name)) {
      std::vector<std::string> inputs = {positions, play + ".phases", play + ".shots"};
      const written_part* movement = stage_of("soccer.movement");
      if (movement != nullptr) inputs.push_back(movement->name + ".changes");
      add_totals(inputs, play, movement);
      topology_.add_sink({"pitch", std::string(optical_view_type_name), inputs, positions});
    }
    if (!has_sink(report_type_name)) add_report(positions, play);
  }

  void add_report(const std::string& positions, const std::string& play) {
    topology_.add_sink({"pitch_report",
                        std::string(report_type_name),
                        {positions + ".match", positions + ".periods", positions + ".players",
                         play + ".passes", play + ".attempts", play + ".score"}});
  }

  topology_editor& topology_;
  std::vector<written_part> stages_;
  std::vector<written_part> sinks_;
};

}  // namespace

void add_pitch(topology_editor& topology) { pitch_adder(topology).add(); }

}  // namespace cep::soccer
