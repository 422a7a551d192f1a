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
};

struct shown_shot {
  std::int64_t id = 0;
  std::int64_t player_id = 0;
  timestamp start;
  timestamp end;
  spot from;
  spot to;
  /// The highest, in µm/s.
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
};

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
  /// The latest, ascending.
  std::deque<std::shared_ptr<const game_frame>> frames;
  game_totals totals;
  /// By the name of the stream that they come from.
  std::map<std::string, heat_maps> heat;
};

/// The totals and the heat maps.
void save_results(const game_state& state, encoder& out);
void load_results(game_state& state, decoder& in);

/// Where the sink that runs now is found. Any thread may use it.
class game_screen {
 public:
  void show(std::shared_ptr<game_state> state) {
    const std::lock_guard lock(mutex_);
    shown_ = std::move(state);
  }

  /// Null until a sink has been made.
  std::shared_ptr<game_state> shown() const {
    const std::lock_guard lock(mutex_);
    return shown_;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<game_state> shown_;
};

}  // namespace cep::soccer
