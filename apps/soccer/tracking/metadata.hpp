// What a provider's metadata file says of a match, and of the lines that hold its frames.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <cep/document.hpp>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

/// A part of an EPTS line: a list of parts, or one value.
struct epts_register {
  enum class content : std::uint8_t { ignored, parts, frame_number, x, y, z };

  content holds = content::ignored;
  char separator = 0;
  std::vector<epts_register> parts;
  /// Indexes tracking_metadata::players. Nothing is the ball.
  std::optional<std::size_t> player;
  /// A value times `scale`, plus `offset`, is metres.
  double scale = 1;
  double offset = 0;
};

/// Both ends are included.
struct frame_range {
  /// The `last` of a period that had not ended when the file was written.
  static constexpr std::int64_t open = INT64_MAX;

  std::int64_t first = 0;
  std::int64_t last = 0;
};

struct tracking_metadata {
  double rate_hz = 25;
  pitch_size pitch;
  std::array<std::string, 2> team_names;
  /// Their ids are not set.
  std::vector<squad_member> players;
  /// By number.
  std::map<std::int64_t, frame_range> periods;
  /// For EPTS, the layout of a line from each frame on. Empty for Tracab.
  std::map<std::int64_t, epts_register> layouts;

  /// What separates the outermost fields of a line, and how many there are.
  char separator() const { return layouts.empty() ? ':' : layouts.begin()->second.separator; }
  std::size_t field_count() const {
    return layouts.empty() ? 3 : layouts.begin()->second.parts.size();
  }
};

/// Reads Tracab's or FIFA EPTS's XML. Throws user_error if it is neither, or lacks what is needed.
tracking_metadata read_metadata(const std::string& path, const location& named_at = {});

/// What results call a player whom the input knows by side and shirt: "home_7".
std::string label_of_shirt(std::size_t side, std::string_view shirt);

}  // namespace cep::soccer
