#include "apps/soccer/view/game_state.hpp"

#include <numeric>

namespace cep::soccer {

void share_possession(game_totals& totals, std::size_t window) {
  const auto home = static_cast<double>(totals.team_millis[window][0]);
  const auto away = static_cast<double>(totals.team_millis[window][1]);
  const double both = std::max(home + away, 1.0);
  totals.team_percent[window] = {100 * home / both, 100 * away / both};
}

void add_frame(game_state& state, game_frame frame) {
  auto shared = std::make_shared<const game_frame>(std::move(frame));
  const std::lock_guard lock(state.mutex);
  state.frames.push_back(std::move(shared));
  if (state.frames.size() > frames_kept) state.frames.pop_front();
}

void save_results(const game_state& state, encoder& out) {
  const game_totals& totals = state.totals;
  out.write_count(totals.players.size());
  for (const auto& [id, figures] : totals.players) {
    out.write(id);
    out.write(figures);
  }
  out.write(totals.team_millis);
  out.write_count(totals.shots.size());
  for (const shown_shot& shot : totals.shots) out.write(shot);

  out.write_count(state.heat.size());
  for (const auto& [stream, maps] : state.heat) {
    out.write_text(stream);
    out.write_text(maps.grid);
    out.write_count(maps.cells.size());
    for (const auto& [key, millis] : maps.cells) {
      out.write(key.first);
      out.write<std::uint64_t>(key.second);
      out.write_array<std::int32_t>(millis);
    }
  }
}

void load_results(game_state& state, decoder& in) {
  game_totals& totals = state.totals;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto id = in.read<std::int64_t>();
    totals.players[id] = in.read<player_figures>();
    for (std::size_t window = 0; window < window_count; ++window) {
      const auto& bands = totals.players[id].decimetres[window];
      totals.metres[id][window] = std::accumulate(bands.begin(), bands.end(), std::int64_t{5}) / 10;
    }
  }
  totals.team_millis = in.read<decltype(totals.team_millis)>();
  for (std::size_t window = 0; window < window_count; ++window) share_possession(totals, window);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    totals.shots.push_back(in.read<shown_shot>());
  }

  for (std::size_t streams = in.read_count(); streams > 0; --streams) {
    heat_maps& maps = state.heat[std::string(in.read_text())];
    maps.grid = in.read_text();
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const auto id = in.read<std::int64_t>();
      const auto window = in.read<std::uint64_t>();
      decoder::expect(window < window_count);
      maps.cells[{id, window}] = in.read_array<std::int32_t>();
    }
  }
}

}  // namespace cep::soccer
