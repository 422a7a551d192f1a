// The time that each player has spent in each cell of one grid, for each window.
#include <charconv>

#include <cep/document.hpp>
#include <cep/stage.hpp>

#include "apps/soccer/cell_times.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/result_columns.hpp"
#include "apps/soccer/ticks.hpp"

namespace cep::soccer {
namespace {

using place_columns = integer_columns<3>;

constexpr std::int64_t max_cells_a_side = 256;
constexpr std::int64_t off_pitch = -1;
/// Beyond any pitch, yet safe to add up.
constexpr std::int64_t far_out = std::int64_t{1} << 40U;

enum class report_mode : std::uint8_t { changes, full, cells };

/// One side of the pitch cut into equal parts. A place is the sum of two legs' coordinates, so that
/// their mean takes no division and no rounding.
struct axis {
  extent pitch;
  std::int64_t parts = 1;

  bool contains(std::int64_t place) const {
    return extent{2 * pitch.low, 2 * pitch.high}.contains(place);
  }
  std::int64_t part_at(std::int64_t place) const {
    return std::min((place - 2 * pitch.low) * parts / (2 * (pitch.high - pitch.low)), parts - 1);
  }
  std::int64_t first_place(std::int64_t part) const {
    return 2 * pitch.low + (2 * (pitch.high - pitch.low) * part + parts - 1) / parts;
  }
  extent places_of(std::int64_t part) const {
    return {first_place(part), part + 1 == parts ? 2 * pitch.high : first_place(part + 1) - 1};
  }
  /// In millimetres.
  std::int64_t border(std::int64_t part) const { return floor_divide(first_place(part) + 1, 2); }
};

struct grid {
  axis x;
  axis y;

  std::size_t cells() const { return static_cast<std::size_t>(x.parts * y.parts); }
  std::string name() const { return std::to_string(x.parts) + "x" + std::to_string(y.parts); }
};

struct leg_place {
  timestamp time = start_of_time;
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// Where a player is. His time there is counted when he leaves the cell, and at each tick.
struct whereabouts {
  /// The places that are in his cell; off the pitch, just the one where he is.
  extent x;
  extent y;
  std::int64_t cell = off_pitch;
  timestamp counted_until = start_of_time;
};

/// What a leg's row concerns. All null for any other sensor.
struct leg_links {
  leg_place* own = nullptr;
  const leg_place* other = nullptr;
  const whereabouts* place = nullptr;
  std::size_t player = 0;
};

/// A batch's rows, and the state that nearly all of them change in no way but a leg's place.
struct leg_scan {
  const std::int64_t* sid;
  const timestamp* times;
  const std::int64_t* x;
  const std::int64_t* y;
  sensor_table<leg_links>::view leg_of;
  duration silence;
};

/// Moves the legs, and stops at a row that may take its player out of his cell or end a silence.
/// With no call in it, the loop has the registers to itself.
[[gnu::noinline]] const row_index* move_within_cells(const leg_scan scan, const row_index* next,
                                                     const row_index* end) {
  // The other leg is never far out, so a sum that wraps around is in no cell.
  const auto sum = [](std::int64_t left, std::int64_t right) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) +
                                     static_cast<std::uint64_t>(right));
  };
  for (; next != end; ++next) {
    const leg_links& leg = scan.leg_of[scan.sid[*next]];
    if (leg.own == nullptr) continue;
    const leg_place now{scan.times[*next], scan.x[*next], scan.y[*next]};
    const leg_place& other = *leg.other;
    const whereabouts& place = *leg.place;
    if (other.time < now.time - scan.silence || !place.x.contains(sum(now.x, other.x)) ||
        !place.y.contains(sum(now.y, other.y))) {
      break;
    }
    *leg.own = now;
  }
  return next;
}

schema result_columns(report_mode mode) {
  if (mode != report_mode::cells) return heat_map_columns();
  return heat_map_columns({{"cell_x1"},
                           {"cell_y1"},
                           {"cell_x2"},
                           {"cell_y2"},
                           {"percent_time_in_time_cell", data_type::real}});
}

class heat_map final : public ticking_stage {
 public:
  heat_map(const std::shared_ptr<const match>& played, std::int64_t rate_hz,
           const place_columns& columns, const grid& cut, report_mode mode, bool changes_are_read)
      : ticking_stage(played, rate_hz),
        columns_(columns),
        grid_(cut),
        grid_name_(cut.name()),
        mode_(mode),
        changes_are_read_(changes_are_read),
        legs_(2 * game().players.size()),
        places_(game().players.size()),
        links_(game(), {}, [&](const sensor& each) { return links_of(each); }),
        times_(game().players.size()),
        changes_(cut.cells()),
        results_(result_columns(mode)) {}

  std::size_t state_bytes() const override {
    std::size_t bytes = places_.size() * (sizeof(whereabouts) + 2 * sizeof(leg_place));
    for (const auto& each : times_) {
      if (each) bytes += each->since_tick.memory_bytes() + each->totals.memory_bytes();
    }
    return bytes;
  }

 private:
  leg_links links_of(const sensor& worn) {
    if (worn.kind != sensor_kind::leg) return {};
    const std::size_t index = game().player_index(worn.player_id);
    const std::size_t leg = 2 * index + (worn.right ? 1 : 0);
    return {&legs_[leg], &legs_[leg ^ 1U], &places_[index], index};
  }

  void on_rows(const batch& given, const tick& next, emitter& /*out*/) override {
    const batch rows = columns_.complete(given);
    const auto [sid, x, y] = columns_.of(rows);
    const leg_scan scan{sid, rows.times().data(), x, y, links_.by_id(), game().silence};
    const row_index* const end = rows.rows().data() + rows.size();
    const row_index* row = rows.rows().data();
    for (; (row = move_within_cells(scan, row, end)) != end; ++row) {
      move(scan.leg_of[sid[*row]],
           {scan.times[*row], std::clamp(x[*row], -far_out, far_out),
            std::clamp(y[*row], -far_out, far_out)},
           next);
    }
  }

  void move(const leg_links& leg, leg_place now, const tick& next) {
    count_time(leg.player, now.time, next);
    *leg.own = now;
    const leg_place other = leg.other->time < now.time - game().silence ? now : *leg.other;
    const std::int64_t x = now.x + other.x;
    const std::int64_t y = now.y + other.y;
    whereabouts& place = places_[leg.player];
    if (!grid_.x.contains(x) || !grid_.y.contains(y)) {
      place.x = {x, x};
      place.y = {y, y};
      place.cell = off_pitch;
    } else if (place.cell == off_pitch || !place.x.contains(x) || !place.y.contains(y)) {
      const std::int64_t column = grid_.x.part_at(x);
      const std::int64_t row = grid_.y.part_at(y);
      place.x = grid_.x.places_of(column);
      place.y = grid_.y.places_of(row);
      place.cell = row * grid_.x.parts + column;
    }
  }

  cell_times& times_of(std::size_t index) {
    if (!times_[index]) times_[index] = std::make_unique<cell_times>(grid_.cells());
    return *times_[index];
  }

  // Each end is rounded, not the length, so that a player's cells add up to his time exactly.
  void count_time(std::size_t index, timestamp until, const tick& next) {
    sparse_cells& since_tick = times_of(index).since_tick;
    whereabouts& place = places_[index];
    const timestamp from = std::max(std::exchange(place.counted_until, until), next.half_start);
    const timestamp last_seen = std::max(legs_[2 * index].time, legs_[2 * index + 1].time);
    const timestamp to = std::min(until, last_seen + game().silence);
    if (place.cell == off_pitch || to <= from) return;
    const std::int64_t millis =
        to_millis((to - next.half_start).count()) - to_millis((from - next.half_start).count());
    if (millis > 0) since_tick.add(place.cell, static_cast<std::int32_t>(millis));
  }

  std::size_t on_tick(const tick& now) override {
    std::size_t made = 0;
    for (std::size_t index = 0; index < times_.size(); ++index) {
      if (!times_[index]) continue;
      count_time(index, now.until, now);
      times_[index]->settle(now.second, added_);
      for (std::size_t window = 0; window < window_count; ++window) {
        if (mode_ == report_mode::changes || changes_are_read_) {
          times_[index]->list_changes(window, now.second, added_, changes_, listed_);
        }
        if (mode_ == report_mode::changes) add_rows(now, window, game().players[index].id);
        if (changes_are_read_) add_change_row(now, window, index);
        if (mode_ != report_mode::changes) {
          times_[index]->list_all(window, now.second, listed_);
          add_rows(now, window, game().players[index].id);
        }
        // A map of many cells weighs as much as many rows.
        made += 1 + (mode_ == report_mode::cells ? listed_.size() : listed_.size() / 8);
      }
      times_[index]->changes_were_read = changes_are_read_;
    }
    return made;
  }

  /// A reader that a reload or a resume has added is first given the whole map.
  void add_change_row(const tick& now, std::size_t window, std::size_t index) {
    if (!times_[index]->changes_were_read) times_[index]->list_all(window, now.second, listed_);
    change_rows_.add_row({now.time}, "heatmap", grid_name_, window_names[window], now.ts,
                         game().players[index].id, std::span<const map_entry>(listed_));
  }

  void add_rows(const tick& now, std::size_t window, std::int64_t player_id) {
    const auto add_row = [&](const auto&... values) {
      results_.add_row({now.time}, "heatmap", grid_name_, window_names[window], now.ts, player_id,
                       values...);
    };
    if (mode_ != report_mode::cells) return add_row(std::span<const map_entry>(listed_));
    double on_pitch = 0;
    for (const map_entry& each : listed_) on_pitch += static_cast<double>(each.value);
    for (const auto [cell, millis] : listed_) {
      const std::int64_t column = cell % grid_.x.parts;
      const std::int64_t row = cell / grid_.x.parts;
      add_row(grid_.x.border(column), grid_.y.border(row), grid_.x.border(column + 1),
              grid_.y.border(row + 1), 100 * static_cast<double>(millis) / on_pitch);
    }
  }

  void flush(emitter& out) override {
    out.emit(0, results_.finish());
    out.emit(1, change_rows_.finish());
  }

  void save_entries(state_writer& out) const override {
    for (std::size_t index = 0; index < times_.size(); ++index) {
      if (!times_[index]) continue;
      encoder& entry = out.shared();
      entry.write(game().players[index].id);
      entry.write(legs_[2 * index]);
      entry.write(legs_[2 * index + 1]);
      entry.write(places_[index]);
      times_[index]->save(entry);
    }
  }

  void load_entry(decoder& entry) override {
    const std::size_t index = game().player_index(entry.read<std::int64_t>());
    legs_[2 * index] = entry.read<leg_place>();
    legs_[2 * index + 1] = entry.read<leg_place>();
    places_[index] = entry.read<whereabouts>();
    const std::int64_t cell = places_[index].cell;
    decoder::expect(cell == off_pitch || static_cast<std::size_t>(cell) < grid_.cells());
    times_of(index).load(entry);
  }

  place_columns columns_;
  grid grid_;
  std::string grid_name_;
  report_mode mode_;
  bool changes_are_read_;

  /// Left and right, for each player in turn.
  std::vector<leg_place> legs_;
  /// By player. His times are null until he is seen.
  std::vector<whereabouts> places_;
  sensor_table<leg_links> links_;
  std::vector<std::unique_ptr<cell_times>> times_;

  /// Used afresh for each player at each tick.
  std::vector<map_entry> added_;
  sparse_cells changes_;
  std::vector<map_entry> listed_;
  batch_builder results_;
  batch_builder change_rows_{result_columns(report_mode::changes)};
};

/// 0 unless the text is a number of cells that a side can have.
std::int64_t parse_side(std::string_view text) {
  std::int64_t parts = 0;
  const char* const end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, parts).ptr == end;
  return whole && parts > 0 && parts <= max_cells_a_side ? parts : 0;
}

grid grid_of(const stage_setup& setup, const match& game) {
  const std::string_view text = setup.values.get<std::string>("grid");
  const std::size_t by = text.find('x');
  const grid cut{{game.x, parse_side(text.substr(0, by))},
                 {game.y, by == std::string_view::npos ? 0 : parse_side(text.substr(by + 1))}};
  if (cut.cells() == 0) {
    throw user_error(
        in_quotes(text) + " is not a grid", setup.values.where("grid"),
        "write COLUMNSxROWS, as \"8x13\", each from 1 to " + std::to_string(max_cells_a_side));
  }
  return cut;
}

report_mode mode_of(const stage_setup& setup) {
  const std::string& name = setup.values.get<std::string>("mode");
  if (name == "changes") return report_mode::changes;
  return name == "full" ? report_mode::full : report_mode::cells;
}

std::string text_of(extent side) {
  return std::to_string(side.low) + " to " + std::to_string(side.high);
}

stage_plan plan_heat_map(const stage_setup& setup) {
  const auto game = match_of(setup);
  const std::int64_t rate_hz = rate_of(setup);
  const grid cut = grid_of(setup, *game);
  const report_mode mode = mode_of(setup);
  const place_columns columns(sensor_input(setup), {"sid", "x", "y"});
  return {.outputs = {{"heatmap", result_columns(mode)},
                      {"changes", result_columns(report_mode::changes)}},
          .make =
              [=](const stage_context& context) {
                return std::make_unique<heat_map>(game, rate_hz, columns, cut, mode,
                                                  !context.wanted[1].empty());
              },
          .reads = [=](std::size_t, const std::vector<column_mask>&) { return columns.mask(); },
          .description = "sum each player's time in the cells of the " + cut.name() + " grid",
          .cost = 3,
          .files_read = game->files,
          .definition = players_and_halves(*game) + ", " + cut.name() + " cells over " +
                        text_of(game->x) + " by " + text_of(game->y)};
}

}  // namespace

stage_type heat_map_type() {
  return {"soccer.heatmap",
          "Sums each player's time in the cells of a grid, for each window.",
          {match_setting(),
           rate_setting(),
           {.name = "grid",
            .description = "Columns along x and rows along y, as \"8x13\".",
            .required = true},
           {.name = "mode",
            .description = "Which cells a result has: those that changed, all that are not zero, "
                           "or those as a row each.",
            .fallback = std::string("changes"),
            .choices = {"changes", "full", "cells"}}},
          plan_heat_map};
}

}  // namespace cep::soccer
