#include "apps/soccer/tracking/venue.hpp"

#include <fmt/core.h>

#include "apps/soccer/planning.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

constexpr double shortest_side = 20;
constexpr double longest_side = 150;

pitch_size parse_pitch(std::string_view text, const location& where) {
  const std::size_t by = text.find('x');
  const auto length = parse_double(text.substr(0, by));
  const auto width = by == text.npos ? std::nullopt : parse_double(text.substr(by + 1));
  if (length && width) return {*length, *width};
  throw user_error(in_quotes(text) + " is not the size of a pitch", where,
                   "write LENGTHxWIDTH in metres, as 105x68");
}

}  // namespace

std::vector<setting_spec> venue_settings() {
  return {{"match", setting_type::path, "For sensors: the match file."},
          {"metadata", setting_type::path, "For optical tracking: Tracab's or FIFA EPTS's XML."},
          {"pitch", setting_type::text, "For optical tracking: its metres, as \"105x68\"."}};
}

venue venue_of(const stage_setup& setup) {
  const settings& values = setup.values;
  if (values.has("match")) {
    for (const char* optical : {"metadata", "pitch"}) {
      if (!values.has(optical)) continue;
      throw user_error(in_quotes(optical) + " is for optical tracking, and 'match' for sensors",
                       values.where(optical));
    }
    const auto game = match_of(setup);
    const auto metres = [](extent side) { return static_cast<double>(side.high - side.low) / 1e3; };
    return {{metres(game->y), metres(game->x)}, game->team_names, game, nullptr, game->files};
  }
  venue place;
  location sized_at;
  if (values.has("metadata")) {
    sized_at = values.where("metadata");
    place.files = {values.get<std::string>("metadata")};
    place.metadata = std::make_shared<tracking_metadata>(read_metadata(place.files[0], sized_at));
    place.pitch = place.metadata->pitch;
    place.team_names = place.metadata->team_names;
  }
  if (values.has("pitch")) {
    sized_at = values.where("pitch");
    place.pitch = parse_pitch(values.get<std::string>("pitch"), sized_at);
  }
  const auto [length, width] = place.pitch;
  if (!(shortest_side <= width && width <= length && length <= longest_side)) {
    throw user_error(fmt::format("a pitch cannot be {} by {} m", length, width), sized_at,
                     fmt::format("its length and then its width are from {} to {} m", shortest_side,
                                 longest_side));
  }
  return place;
}

std::shared_ptr<const match> rules_of(const venue& place) {
  if (place.game) return place.game;
  const auto around_centre = [](double metres) {
    return extent{std::llrint(metres * -500), std::llrint(metres * 500)};
  };
  match game{.x = around_centre(place.pitch.width), .y = around_centre(place.pitch.length)};
  for (std::size_t end = 0; end < 2; ++end) {
    game.goals[end] = {static_cast<double>(end == 0 ? game.y.low : game.y.high),
                       {half_goal_width * -1000, half_goal_width * 1000},
                       goal_height * 1000};
  }
  game.team_names = place.team_names;
  game.silence = 1s;
  // The speeds are smooth already, so each stands alone.
  game.running = {{1, 11, 14, 17, 24}, 1ns, 1s};
  for (double& top : game.running.band_tops) top *= 1e6 / kmh_per_metre_a_second;
  game.files = place.files;
  return std::make_shared<const match>(std::move(game));
}

}  // namespace cep::soccer
