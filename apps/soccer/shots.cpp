// Follows the ball after each hit, and reports its flight for as long as it is a shot on goal.
#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/result_columns.hpp"

namespace cep::soccer {
namespace {

enum input_index : std::uint8_t { hits_input, ball_input };

using hit_inputs = integer_columns<5>;

struct vector3 {
  vector3(std::int64_t along_x, std::int64_t along_y, std::int64_t along_z, double scale = 1)
      : x(static_cast<double>(along_x) * scale),
        y(static_cast<double>(along_y) * scale),
        z(static_cast<double>(along_z) * scale) {}

  double x;
  double y;
  double z;
};

/// Whether a ball that flies on under gravity, with a velocity in mm/s, soon enters the goal.
bool is_on_target(const vector3& place, const vector3& velocity, const goal& target,
                  const shot_rules& rules) {
  const double ahead = target.y - place.y;
  if (velocity.y == 0) return false;
  const double seconds = ahead / velocity.y;
  if (seconds < 0 || seconds > std::chrono::duration<double>(rules.flight).count()) return false;
  const double x = place.x + velocity.x * seconds;
  const double z = place.z + velocity.z * seconds - rules.gravity / 2 * seconds * seconds;
  return x >= target.posts[0] - rules.post_margin && x <= target.posts[1] + rules.post_margin &&
         z < target.height + rules.bar_margin;
}

/// How far the latest hit has got towards being a shot.
enum class shot_progress : std::int64_t { over, near_foot, in_flight };

struct flight {
  /// The latest hit.
  timestamp time;
  std::int64_t player_id = 0;
  std::int64_t ball = 0;
  std::array<std::int64_t, 3> place{};
  /// Indexes match::goals.
  std::size_t target = 0;
  timestamp play_stops;

  timestamp last_sample;
  shot_progress progress = shot_progress::over;
  /// The id of the shot under way, or 0.
  std::int64_t shot_id = 0;
};

class shot_detector final : public stage {
 public:
  shot_detector(std::shared_ptr<const match> game, const hit_inputs& hits,
                const sample_columns& samples)
      : game_(std::move(game)), hits_(hits), samples_(samples) {}

  void on_batch(std::size_t input, const batch& rows, emitter& out) override {
    if (input == hits_input) return on_hits(hits_.complete(rows));
    if (is_idle()) return;
    on_samples(samples_.complete(rows));
    out.emit(0, results_.finish());
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(flight_);
    entry.write(shots_);
  }

  void load(decoder& entry) override {
    flight_ = entry.read<flight>();
    decoder::expect(flight_.target < game_->goals.size());
    shots_ = entry.read<std::int64_t>();
  }

  std::size_t state_bytes() const override { return sizeof(flight_) + sizeof(shots_); }

 private:
  bool is_idle() const { return flight_.progress == shot_progress::over && flight_.shot_id == 0; }

  void on_hits(const batch& rows) {
    const auto [player_id, ball, x, y, z] = hits_.of(rows);
    for (const row_index row : rows.rows()) {
      const timestamp time = rows.times()[row];
      const half* current = game_->half_at(time);
      if (current == nullptr) continue;
      // Only another player's hit ends a shot.
      const bool goes_on = player_id[row] == flight_.player_id && continues(time, ball[row]);
      const std::size_t side = game_->players[game_->player_index(player_id[row])].side;
      flight_ = {.time = time,
                 .player_id = player_id[row],
                 .ball = ball[row],
                 .place = {x[row], y[row], z[row]},
                 .target = side == 0 ? 1 - current->team_a_goal : current->team_a_goal,
                 .play_stops = game_->play_stops(time),
                 .last_sample = time,
                 .progress = shot_progress::near_foot,
                 .shot_id = goes_on ? flight_.shot_id : 0};
    }
  }

  /// Whether play has gone on with the same ball, and that ball has not been lost.
  bool continues(timestamp time, std::int64_t ball) const {
    return ball == flight_.ball && time < flight_.play_stops &&
           flight_.last_sample >= time - game_->silence;
  }

  void on_samples(const batch& rows) {
    const auto [sid, ts, x, y, z, v, a, vx, vy, vz, ax, ay, az] = samples_.of(rows);
    const auto times = rows.times();
    for (const row_index row : rows.rows()) {
      if (!continues(times[row], sid[row]) || !game_->x.contains(x[row]) ||
          !game_->y.contains(y[row])) {
        flight_ = {};
      }
      if (is_idle()) return;
      const double scale = static_cast<double>(v[row]) * (1e-3 / direction_length);
      follow(times[row], {x[row], y[row], z[row]}, {vx[row], vy[row], vz[row], scale});
      if (flight_.shot_id == 0) continue;
      results_.add_row({times[row]}, "shot", flight_.shot_id, ts[row], flight_.player_id, x[row],
                       y[row], z[row], v[row], vx[row], vy[row], vz[row], a[row], ax[row], ay[row],
                       az[row]);
    }
  }

  void follow(timestamp time, const vector3& place, const vector3& velocity) {
    const shot_rules& rules = game_->shots;
    flight_.last_sample = time;
    // The first test is made however long the ball takes to get away.
    if (flight_.progress == shot_progress::in_flight && time > flight_.time + rules.test_for) {
      flight_.progress = shot_progress::over;
    } else if (flight_.progress == shot_progress::near_foot && is_away(place)) {
      flight_.progress = shot_progress::in_flight;
    }
    if (flight_.progress != shot_progress::in_flight && flight_.shot_id == 0) return;
    if (!is_on_target(place, velocity, game_->goals[flight_.target], rules)) {
      flight_.shot_id = 0;
    } else if (flight_.progress == shot_progress::in_flight) {
      flight_.progress = shot_progress::over;
      if (flight_.shot_id == 0) flight_.shot_id = ++shots_;
    }
  }

  bool is_away(const vector3& place) const {
    const vector3 hit(flight_.place[0], flight_.place[1], flight_.place[2]);
    const auto squared = [](double length) { return length * length; };
    return squared(place.x - hit.x) + squared(place.y - hit.y) + squared(place.z - hit.z) >=
           squared(game_->shots.distance);
  }

  std::shared_ptr<const match> game_;
  hit_inputs hits_;
  sample_columns samples_;
  flight flight_;
  std::int64_t shots_ = 0;
  batch_builder results_{shot_columns()};
};

stage_plan plan_shots(const stage_setup& setup) {
  const auto game = match_of(setup);
  require_inputs(setup, 2, "two inputs, the 'hits' and the 'ball' of a soccer.ball_contact stage");
  const hit_inputs hits(setup.inputs[hits_input], {"player_id", "ball", "x", "y", "z"});
  const sample_columns samples(setup.inputs[ball_input], sample_column_names);
  return {.outputs = {{"shots", shot_columns()}},
          .make =
              [=](const stage_context&) {
                return std::make_unique<shot_detector>(game, hits, samples);
              },
          .reads =
              [=](std::size_t input, const std::vector<column_mask>&) {
                return input == hits_input ? hits.mask() : samples.mask();
              },
          .description = "follow the ball after each hit while it is a shot on goal",
          .cost = 0.5,
          .files_read = game->files,
          .definition = players_and_halves(*game)};
}

}  // namespace

stage_type shots_type() {
  return {"soccer.shots",
          "Reports the ball's flight for as long as it is a shot on goal.",
          {match_setting()},
          plan_shots};
}

}  // namespace cep::soccer
