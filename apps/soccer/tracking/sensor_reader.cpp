// Makes 25 frames a second of sensor rows.
#include <utility>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/tracking/frame_reader.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

using reading_columns = integer_columns<5>;

constexpr duration sensor_frame_length = 40ms;
/// A leg whose last row is so much older than the other's has dropped out.
constexpr duration leg_dropout = 60ms;
/// A ball that has left is followed for so long, unless it stays out, to see where it went.
constexpr duration follow_out = 1s;
/// Players who have together moved so many millimetres have had a speed.
constexpr std::int64_t telling_movement = 100'000;

struct sensor_reading {
  timestamp time = start_of_time;
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t z = 0;
};

class sensor_reader final : public frame_reader {
 public:
  sensor_reader(const venue& place, const reading_columns& columns, bool needs_speeds)
      : game_(place.game),
        pitch_(place.pitch),
        columns_(columns),
        slots_(*game_, game_->sensors.size(),
               [&](const sensor& each) {
                 return static_cast<std::size_t>(&each - game_->sensors.data());
               }),
        readings_(game_->sensors.size() + 1),
        legs_(game_->players.size()) {
    state_.has_speeds = !needs_speeds;
    for (std::size_t slot = 0; slot < game_->sensors.size(); ++slot) {
      const sensor& each = game_->sensors[slot];
      if (each.kind == sensor_kind::ball) balls_.push_back(slot);
      if (each.kind != sensor_kind::leg) continue;
      legs_[game_->player_index(each.player_id)].push_back(slot);
    }
  }

  void read(const batch& given, frame_intake& out) override {
    // A row with no speed still has a place, and shows what is wrong with the input.
    const batch rows = without_nulls(given, std::span(columns_.indexes()).first(4));
    const auto [sid, x, y, z, v] = columns_.of(rows);
    const column& speeds = rows.column_at(columns_.indexes()[4]);
    const auto times = rows.times();
    const auto slots = slots_.by_id();
    for (const row_index row : rows.rows()) {
      if (times[row] >= state_.frame_ends) [[unlikely]] {
        close_frame(out);
        state_.frame_ends = saturating_add(times[row], sensor_frame_length);
      }
      state_.now = times[row];
      const std::size_t slot = slots[sid[row]];
      if (!state_.has_speeds) [[unlikely]] {
        note_speed(slot, x[row], y[row], speeds.is_null(row) ? 0 : v[row]);
      }
      readings_[slot] = {times[row], x[row], y[row], z[row]};
    }
  }

  void finish(frame_intake& out) override {
    close_frame(out);
    if (state_.has_speeds || state_.moved < telling_movement) return;
    refuse_missing_speeds();
  }

  // Slots follow from the match file, so the state goes by the ids.
  void save(encoder& out) const override {
    std::map<std::int64_t, sensor_reading> by_id;
    for (const sensor& each : game_->sensors) by_id[each.id] = readings_[slots_.by_id()[each.id]];
    save_state(out, std::tie(state_, by_id));
  }

  void load(decoder& in) override {
    std::map<std::int64_t, sensor_reading> by_id;
    load_state(in, state_);
    load_state(in, by_id);
    for (const auto& [id, reading] : by_id) readings_[slots_.by_id()[id]] = reading;
  }

 private:
  [[noreturn]] static void refuse_missing_speeds() {
    throw run_error(
        "the sensor rows have no speeds: 'v' is 0 or empty for players who move. Give positions "
        "alone in the long form, time,object,team,x,y");
  }

  void note_speed(std::size_t slot, std::int64_t x, std::int64_t y, std::int64_t speed) {
    if (slot == game_->sensors.size() || game_->sensors[slot].kind != sensor_kind::leg) return;
    state_.has_speeds = speed != 0;
    const sensor_reading& before = readings_[slot];
    if (before.time == start_of_time || state_.has_speeds) return;
    const double step = norm(place_of({{}, x, y}) - place_of(before));
    state_.moved += std::llrint(std::min(step, 1.0) * 1000);
    if (state_.moved > 10 * telling_movement) refuse_missing_speeds();
  }

  point place_of(const sensor_reading& reading) const {
    const auto from_centre = [](std::int64_t at, extent side) {
      return (static_cast<double>(at) - static_cast<double>(side.low + side.high) / 2) / 1000;
    };
    return {from_centre(reading.y, game_->y), -from_centre(reading.x, game_->x)};
  }

  bool is_heard(std::size_t slot) const {
    return readings_[slot].time >= state_.now - game_->silence;
  }

  void close_frame(frame_intake& out) {
    if (state_.now == start_of_time) return;
    const half* current = game_->half_at(state_.now);
    if (current == nullptr) return out.take({state_.now, between_periods}, 0);
    frame seen{state_.now, current - game_->halves.data() + 1};
    if (game_->play_stops(seen.time) == seen.time) seen.status = ball_status::dead;
    for (std::size_t index = 0; index < legs_.size(); ++index) {
      const player& who = game_->players[index];
      if (const auto at = body_of(legs_[index])) {
        seen.players.push_back({out.enrol(who.side, std::to_string(who.id)), who.side, *at});
      }
    }
    if (const auto slot = choose_ball()) {
      seen.ball = {place_of(readings_[*slot]), static_cast<double>(readings_[*slot].z) / 1000};
    }
    out.take(std::move(seen), 0);
  }

  /// A player stands at the mean of his legs.
  std::optional<point> body_of(const std::vector<std::size_t>& legs) const {
    timestamp latest = start_of_time;
    for (const std::size_t slot : legs) latest = std::max(latest, readings_[slot].time);
    if (latest < state_.now - leg_dropout) return std::nullopt;
    point sum;
    double count = 0;
    for (const std::size_t slot : legs) {
      if (readings_[slot].time < latest - leg_dropout) continue;
      sum = sum + place_of(readings_[slot]);
      ++count;
    }
    return sum * (1 / count);
  }

  /// The ball of the last frame, until it has left the pitch and another has come in.
  std::optional<std::size_t> choose_ball() {
    const auto is_inside = [&](std::size_t slot) {
      return is_heard(slot) && pitch_.beyond(place_of(readings_[slot])) <= 0;
    };
    std::size_t slot = slots_.by_id()[state_.ball];
    const bool is_known = slot < game_->sensors.size() && is_heard(slot);
    if (is_known && is_inside(slot)) state_.ball_inside_at = state_.now;
    if (!is_known || state_.ball_inside_at < state_.now - follow_out) {
      const auto other = std::ranges::find_if(balls_, is_inside);
      if (other == balls_.end()) return is_known ? std::optional(slot) : std::nullopt;
      slot = *other;
      state_.ball = game_->sensors[slot].id;
      state_.ball_inside_at = state_.now;
    }
    return slot;
  }

  std::shared_ptr<const match> game_;
  pitch_size pitch_;
  reading_columns columns_;
  /// Each sensor's index in the match, and one more for all that are unknown.
  sensor_table<std::size_t> slots_;
  std::vector<sensor_reading> readings_;
  /// Slots: those of each player's legs, and those of the balls.
  std::vector<std::vector<std::size_t>> legs_;
  std::vector<std::size_t> balls_;

  struct {
    timestamp now = start_of_time;
    timestamp frame_ends = start_of_time;
    std::int64_t ball = -1;
    timestamp ball_inside_at = start_of_time;
    bool has_speeds = false;
    /// In millimetres, while no leg has had a speed.
    std::int64_t moved = 0;

    auto fields() { return std::tie(now, frame_ends, ball, ball_inside_at, has_speeds, moved); }
  } state_;
};

}  // namespace

reader_plan plan_sensor_reader(const stage_input& input, const venue& place, bool needs_speeds) {
  const reading_columns columns(input, {"sid", "x", "y", "z", "v"});
  return {"sensors", [=] { return std::make_unique<sensor_reader>(place, columns, needs_speeds); },
          columns.mask()};
}

}  // namespace cep::soccer
