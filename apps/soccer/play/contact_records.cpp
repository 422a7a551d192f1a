#include "apps/soccer/play/contact_records.hpp"

#include <algorithm>
#include <utility>

#include "apps/soccer/result_columns.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

/// Nobody is credited with more of a gap between frames.
constexpr duration longest_credit = 1s;
/// The seconds between the middles of the paths that a ball's two velocities are fitted to.
constexpr double change_seconds = 0.2;
/// Optical tracking has one ball.
constexpr std::int64_t ball_id = 0;

std::int64_t sensor_z(double metres) {
  return std::isfinite(metres) ? std::llrint(metres * 1000) : 0;
}

/// A vector as the sensors give it: its length in millionths, and then its direction.
std::array<std::int64_t, 4> as_sensed(const ball_velocity& vector) {
  const double length = vector.speed();
  const double scale = length > 0 ? direction_length / 1000 / length : 0;
  return {std::llrint(length * 1e6), sensor_x(vector.ground * scale),
          sensor_y(vector.ground * scale), sensor_z(vector.rise * scale)};
}

}  // namespace

contact_records::contact_records()
    : hit_rows_(hit_columns()), shot_rows_(shot_columns()), tick_rows_(contact_tick_columns()) {}

void contact_records::add(const moment& now, const play_follower& play) {
  const frame& seen = now.seen;
  if (const auto due = clock_.advance(seen.time)) {
    credit(due->time);
    add_tick_rows(*due);
  }
  credit(seen.time);
  const auto holder = play.holder(seen.time);
  // Whoever takes a restart may have played the ball just before it counted as in play.
  const auto hitter = now.contact ? now.contact : holder_ ? std::nullopt : holder;
  holder_ = holder ? std::optional(holder->id) : std::nullopt;
  for (const player_place& each : seen.players) players_[each.id].side = each.side;
  if (!play.is_in_play() || !seen.ball) return;

  if (hitter && (now.is_touch || hitter->id != last_hitter_)) {
    last_hitter_ = hitter->id;
    ++players_[hitter->id].hits;
    hit_rows_.add_row({seen.time}, "hit", in_picos(seen.time), hitter->id, ball_id,
                      sensor_x(seen.ball->at), sensor_y(seen.ball->at),
                      sensor_z(seen.ball->height));
  }
  if (const release* shot = play.shot_in_flight()) add_shot_row(now, *shot);
}

void contact_records::credit(timestamp until) {
  const duration length = until - std::exchange(credited_, until);
  if (holder_ && length <= longest_credit) players_[*holder_].held += length;
}

void contact_records::add_tick_rows(const tick& due) {
  for (auto& [id, his] : players_) {
    tick_rows_.add_row({due.time}, due.ts, due.second, id, team_ids[his.side],
                       std::exchange(his.held, {}).count(), std::exchange(his.hits, 0));
  }
}

void contact_records::add_shot_row(const moment& now, const release& shot) {
  if (!now.after || !now.seen.ball) return;
  if (std::exchange(shot_, shot.time) != shot.time) ++shots_;
  const ball_velocity before = now.before.value_or(*now.after);
  const auto [v, vx, vy, vz] = as_sensed(*now.after);
  const auto [a, ax, ay, az] =
      as_sensed({(now.after->ground - before.ground) * (1 / change_seconds),
                 (now.after->rise - before.rise) / change_seconds});
  const auto [at, height] = *now.seen.ball;
  shot_rows_.add_row({now.seen.time}, "shot", shots_, in_picos(now.seen.time), shot.player.id,
                     sensor_x(at), sensor_y(at), sensor_z(height), v, vx, vy, vz, a, ax, ay, az);
}

void contact_records::end_period() {
  add_tick_rows(clock_.close());
  holder_.reset();
}

void contact_records::flush(emitter& out, std::size_t first) {
  for (batch_builder* rows : {&hit_rows_, &shot_rows_, &tick_rows_}) {
    out.emit(first++, rows->finish());
  }
}

}  // namespace cep::soccer
