// What the stages of the analysis know of a match before any row flows.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/match.hpp"
#include "apps/soccer/tracking/metadata.hpp"

namespace cep::soccer {

struct venue {
  pitch_size pitch;
  std::array<std::string, 2> team_names;
  /// At most one is set: the first for sensors, the second for optical tracking.
  std::shared_ptr<const match> game;
  std::shared_ptr<const tracking_metadata> metadata;
  std::vector<std::string> files;
};

/// `match`, `metadata` and `pitch`.
std::vector<setting_spec> venue_settings();

/// Throws user_error if a setting or a file does not suit.
venue venue_of(const stage_setup& setup);

/// The match of the sensors; for optical tracking one with its pitch and rules, and with no halves
/// or players.
std::shared_ptr<const match> rules_of(const venue& place);

}  // namespace cep::soccer
