#include "apps/soccer/tracking/metadata.hpp"

#include <algorithm>
#include <sstream>

#include <absl/strings/ascii.h>
#include <boost/property_tree/xml_parser.hpp>

namespace cep::soccer {
namespace {

using xml = boost::property_tree::ptree;

constexpr std::array<std::string_view, 4> epts_period_names = {
    "first_half", "second_half", "first_extra_half", "second_extra_half"};
constexpr int deepest_register = 8;
/// The number of the period of penalties after a draw, whose goals are no part of the score.
constexpr std::int64_t tracab_shoot_out = 5;

std::string text_at(const xml& node, const std::string& path) { return node.get(path, ""); }
std::string attribute(const xml& node, const std::string& name) {
  return text_at(node, "<xmlattr>." + name);
}

/// The elements of one name in the element at `path`, if there is one.
std::vector<const xml*> elements(const xml& node, const std::string& path, std::string_view name) {
  std::vector<const xml*> found;
  if (const auto parent = node.get_child_optional(path)) {
    for (const auto& [key, child] : *parent) {
      if (key == name) found.push_back(&child);
    }
  }
  return found;
}

double positive_number(const std::string& text, std::string_view what, double otherwise) {
  if (text.empty()) return otherwise;
  const double number = parse_double(text).value_or(0);
  if (number > 0 && std::isfinite(number)) return number;
  throw user_error(in_quotes(what) + " has to be a number above 0, not " + in_quotes(text));
}

void add_period(tracking_metadata& facts, std::int64_t number, const std::string& first_text,
                const std::string& last_text) {
  const auto first = parse_bigint(first_text);
  const std::int64_t last = parse_bigint(last_text).value_or(0);
  // Periods that were not played are listed as 0 to 0.
  if (!first || (*first == 0 && last == 0)) return;
  facts.periods[number] = {*first, last > *first ? last : frame_range::open};
}

tracking_metadata read_tracab(const xml& root) {
  const auto game = root.get_child_optional("match");
  if (!game) throw user_error("it has no element 'match'");
  tracking_metadata facts;
  const auto read = [&](double& number, const char* name) {
    number = positive_number(attribute(*game, name), name, number);
  };
  read(facts.rate_hz, "iFrameRateFps");
  read(facts.pitch.length, "fPitchXSizeMeters");
  read(facts.pitch.width, "fPitchYSizeMeters");
  for (const xml* each : elements(root, "match", "period")) {
    const std::int64_t number = parse_bigint(attribute(*each, "iId")).value_or(1);
    if (number == tracab_shoot_out) continue;
    add_period(facts, number, attribute(*each, "iStartFrame"), attribute(*each, "iEndFrame"));
  }
  for (std::size_t side = 0; side < 2; ++side) {
    const std::string team = side == 0 ? "HomeTeam" : "AwayTeam";
    facts.team_names[side] = text_at(root, team + ".LongName");
    for (const xml* each : elements(root, team + ".Players", "Player")) {
      const std::string shirt = text_at(*each, "JerseyNo");
      std::string name = text_at(*each, "FirstName") + " " + text_at(*each, "LastName");
      absl::StripAsciiWhitespace(&name);
      facts.players.push_back({0, side, label_of_shirt(side, shirt), name, shirt});
    }
  }
  return facts;
}

class epts_metadata_reader {
 public:
  explicit epts_metadata_reader(const xml& root) : root_(root), head_(root.get_child("Metadata")) {}

  tracking_metadata read() && {
    facts_.rate_hz = positive_number(text_at(head_, "GlobalConfig.FrameRate"), "FrameRate", 25);
    read_periods();
    std::string home;
    for (const xml* session : elements(head_, "Sessions", "Session")) {
      read_pitch(*session, "FieldSize");
      read_pitch(*session, "MatchParameters.FieldSize");
      if (home.empty()) home = text_at(*session, "MatchParameters.Score.<xmlattr>.idLocalTeam");
    }
    read_teams(home);
    read_channels();
    for (const xml* each : elements(root_, "DataFormatSpecifications", "DataFormatSpecification")) {
      const epts_register layout = read_parts(*each, 0);
      facts_.layouts[parse_bigint(attribute(*each, "startFrame")).value_or(0)] = layout;
      if (layout.separator != facts_.separator() || layout.parts.size() != facts_.field_count()) {
        throw user_error("its DataFormatSpecifications differ in their outermost fields");
      }
    }
    if (facts_.layouts.empty()) throw user_error("it has no DataFormatSpecification");
    return std::move(facts_);
  }

 private:
  void read_periods() {
    std::map<std::string, std::string> given;
    for (const xml* each :
         elements(head_, "GlobalConfig.ProviderGlobalParameters", "ProviderParameter")) {
      given[text_at(*each, "Name")] = text_at(*each, "Value");
    }
    std::int64_t number = 0;
    for (const std::string_view name : epts_period_names) {
      add_period(facts_, ++number, given[std::string(name) + "_start"],
                 given[std::string(name) + "_end"]);
    }
  }

  /// Providers disagree on which side is the width.
  void read_pitch(const xml& session, const std::string& path) {
    std::vector<double> sides;
    for (const char* name : {"Length", "Width", "Height"}) {
      const std::string text = text_at(session, path + "." + name);
      if (!text.empty()) sides.push_back(positive_number(text, name, 0));
    }
    if (sides.size() != 2) return;
    facts_.pitch = {std::max(sides[0], sides[1]), std::min(sides[0], sides[1])};
  }

  void read_teams(const std::string& home) {
    std::vector<const xml*> teams = elements(head_, "Teams", "Team");
    if (teams.size() < 2) throw user_error("it does not list two teams");
    if (attribute(*teams[1], "id") == home) std::swap(teams[0], teams[1]);
    for (std::size_t side = 0; side < 2; ++side) {
      facts_.team_names[side] = text_at(*teams[side], "Name");
      for (const xml* each : elements(head_, "Players", "Player")) {
        if (attribute(*each, "teamId") != attribute(*teams[side], "id")) continue;
        facts_.players.push_back({0, side, attribute(*each, "id"), text_at(*each, "Name"),
                                  text_at(*each, "ShirtNumber")});
      }
    }
  }

  void read_channels() {
    for (const xml* device : elements(head_, "Devices", "Device")) {
      for (const xml* sensor : elements(*device, "Sensors", "Sensor")) {
        for (const xml* each : elements(*sensor, "Channels", "Channel")) {
          units_[attribute(*each, "id")] = absl::AsciiStrToLower(text_at(*each, "Unit"));
        }
      }
    }
    for (const xml* each : elements(head_, "PlayerChannels", "PlayerChannel")) {
      player_channels_[attribute(*each, "id")] = each;
    }
  }

  epts_register read_parts(const xml& node, int depth) {
    const std::string separator = attribute(node, "separator");
    if (separator.size() != 1) {
      throw user_error("a separator has to be one character, not " + in_quotes(separator));
    }
    if (depth > deepest_register) throw user_error("its registers are nested too deeply");
    epts_register list{epts_register::content::parts, separator[0]};
    for (const auto& [name, child] : node) {
      if (name == "SplitRegister") {
        list.parts.push_back(read_parts(child, depth + 1));
      } else if (name == "PlayerChannelRef") {
        list.parts.push_back(player_channel(attribute(child, "playerChannelId")));
      } else if (name == "BallChannelRef") {
        list.parts.push_back(channel(attribute(child, "channelId")));
      } else if (same_name(attribute(child, "name"), "frameCount")) {
        list.parts.push_back({epts_register::content::frame_number});
      } else if (!name.starts_with('<')) {
        list.parts.emplace_back();
      }
    }
    return list;
  }

  epts_register player_channel(const std::string& id) {
    const auto found = player_channels_.find(id);
    if (found == player_channels_.end()) {
      throw user_error("it has no PlayerChannel " + in_quotes(id));
    }
    const auto& players = facts_.players;
    const auto who = std::ranges::find(players, attribute(*found->second, "playerId"),  //
                                       &squad_member::label);
    if (who == players.end()) return {};  // An official.
    epts_register read = channel(attribute(*found->second, "channelId"));
    read.player = static_cast<std::size_t>(who - players.begin());
    return read;
  }

  epts_register channel(const std::string& id) {
    using enum epts_register::content;
    const std::string axis = absl::AsciiStrToLower(id);
    if (axis != "x" && axis != "y" && axis != "z") return {};
    epts_register read{axis == "x" ? x : axis == "y" ? y : z};
    const std::string& unit = units_[id];
    if (unit.starts_with("normali")) {
      if (read.holds == z) return {};
      // The origin is the top left corner, and y runs down.
      read.scale = read.holds == x ? facts_.pitch.length : -facts_.pitch.width;
      read.offset = -read.scale / 2;
    } else if (unit == "cm" || unit.starts_with("centimet")) {
      read.scale = 0.01;
    } else if (unit == "mm" || unit.starts_with("millimet")) {
      read.scale = 0.001;
    } else if (!unit.empty() && unit != "m" && !unit.starts_with("met")) {
      throw user_error("its channel " + in_quotes(id) + " has the unit " + in_quotes(unit), {},
                       "expected normalized, m, cm or mm");
    }
    return read;
  }

  const xml& root_;
  const xml& head_;
  tracking_metadata facts_;
  /// Each by its id.
  std::map<std::string, std::string> units_;
  std::map<std::string, const xml*> player_channels_;
};

}  // namespace

std::string label_of_shirt(std::size_t side, std::string_view shirt) {
  return (side == 0 ? "home_" : "away_") + std::string(shirt);
}

tracking_metadata read_metadata(const std::string& path, const location& named_at) {
  namespace parser = boost::property_tree::xml_parser;
  const auto file = read_document(path, named_at);
  const std::string refusal = "cannot use the metadata " + in_quotes(path) + ": ";
  try {
    xml tree;
    std::istringstream text(file->text);
    parser::read_xml(text, tree, parser::trim_whitespace | parser::no_comments);
    for (const auto& [name, root] : tree) {
      if (name == "TracabMetaData") return read_tracab(root);
      if (root.count("Metadata") > 0) return epts_metadata_reader(root).read();
    }
    throw user_error("it is neither Tracab's nor FIFA EPTS's");
  } catch (const parser::xml_parser_error& error) {
    throw user_error(refusal + "it is not XML: " + error.message(), named_at,
                     "give the XML file of Tracab or of FIFA EPTS");
  } catch (const user_error& error) {
    throw user_error(refusal + error.problems().front().message, named_at,
                     error.problems().front().hint);
  }
}

}  // namespace cep::soccer
