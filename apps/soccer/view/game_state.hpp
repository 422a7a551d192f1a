// What the live view shows of a match, and how a `soccer.view` sink hands it to other threads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/latest.hpp"
#include "apps/soccer/match.hpp"
#include "apps/soccer/sliding_totals.hpp"

namespace cep::soccer {

/// In millimetres.
struct spot {
  /// A player's id, 0 for the referee, or a ball's sensor.
  std::int64_t id = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t z = 0;
};

/// Where everyone is who is not silent.
struct game_frame {
  timestamp time;
  /// The player in possession, or 0.
  std::int64_t holder = 0;
  std::vector<spot> people;
  std::vector<spot> balls;
  bool in_play = false;
};

struct shown_shot {
  std::int64_t id = 0;
  std::int64_t player_id = 0;
  timestamp start;
  timestamp end;
  spot from;
  spot to;
  /// That of its first record, in µm/s.
  std::int64_t speed = 0;
};

struct player_figures {
  std::int64_t possession_millis = 0;
  std::int64_t hits = 0;
  /// By window and band.
  std::array<std::array<std::int64_t, band_count>, window_count> decimetres{};
};

struct game_totals {
  std::map<std::int64_t, player_figures> players;
  /// By window and side.
  std::array<std::array<std::int64_t, 2>, window_count> team_millis{};
  /// The latest.
  std::deque<shown_shot> shots;

  // These two are rounded as the report does it. They are not saved: until the next tick, a load
  // makes them of the coarser figures above.
  /// By player and window.
  std::map<std::int64_t, std::array<std::int64_t, window_count>> metres;
  /// By window and side.
  std::array<std::array<double, 2>, window_count> team_percent{};
};

/// Makes a window's team_percent of its team_millis.
void share_possession(game_totals& totals, std::size_t window);

struct heat_maps {
  std::string grid;
  /// Milliseconds by cell, for each player's id and window. Zeros at the end may be missing.
  std::map<std::pair<std::int64_t, std::size_t>, std::vector<std::int32_t>> cells;
};

struct game_state {
  explicit game_state(std::shared_ptr<const match> played) : game(std::move(played)) {}

  const std::shared_ptr<const match> game;
  /// Guards the rest. Others than the sink hold it only to copy, so they never keep it waiting.
  std::mutex mutex;
  /// The latest, ascending. Use add_frame.
  std::deque<std::shared_ptr<const game_frame>> frames;
  game_totals totals;
  /// By the name of the stream that they come from.
  std::map<std::string, heat_maps> heat;
};

inline constexpr std::size_t frames_kept = 400;

/// Takes the mutex.
void add_frame(game_state& state, game_frame frame);

/// The totals and the heat maps.
void save_results(const game_state& state, encoder& out);
void load_results(game_state& state, decoder& in);

using game_screen = latest<game_state>;

}  // namespace cep::soccer
