// Finds the active ball and who hits it, and reports at each tick who has had it.
#include <cep/stage.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/result_columns.hpp"
#include "apps/soccer/ticks.hpp"

namespace cep::soccer {
namespace {

enum contact_stream : std::uint8_t { hits_output, ball_output, contact_ticks_output };

using contact_columns = integer_columns<6>;

/// Where a sensor last was.
struct sighting {
  timestamp time = start_of_time;
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t z = 0;
};

double squared_distance(const sighting& from, const sighting& to) {
  const auto squared = [](std::int64_t left, std::int64_t right) {
    const double apart = static_cast<double>(left) - static_cast<double>(right);
    return apart * apart;
  };
  return squared(from.x, to.x) + squared(from.y, to.y) + squared(from.z, to.z);
}

/// The sensors that matter, each with a slot: the limbs that can touch, then one slot that all
/// other sensors share, then the balls.
struct slot_plan {
  explicit slot_plan(const match& game) {
    for (const sensor& each : game.sensors) {
      if (!game.touches(each)) continue;
      sensor_ids.push_back(each.id);
      wearers.push_back(game.player_index(each.player_id));
    }
    sensor_ids.push_back(-1);
    for (const sensor& each : game.sensors) {
      if (each.kind == sensor_kind::ball) sensor_ids.push_back(each.id);
    }
  }

  std::size_t ignored() const { return wearers.size(); }
  std::size_t slot_of(std::int64_t id) const {
    const auto found = std::find(sensor_ids.begin(), sensor_ids.end(), id);
    return found == sensor_ids.end() ? ignored()
                                     : static_cast<std::size_t>(found - sensor_ids.begin());
  }

  std::vector<std::int64_t> sensor_ids;
  /// The player of each limb's slot.
  std::vector<std::size_t> wearers;
};

/// A player's last touch, and what he has done since the previous tick.
struct player_state {
  timestamp last_touch = start_of_time;
  duration held{};
  std::int64_t hits = 0;
};

/// Whoever has the ball has it from `since`, and until `ends` at the latest.
struct possession {
  /// 0 is nobody.
  std::int64_t player_id = 0;
  timestamp since;
  timestamp ends;
};

constexpr row_index no_row = UINT32_MAX;

/// A batch's rows, and the state that nearly all of them change in no way but a sensor's latest
/// row.
struct contact_scan {
  const std::int64_t* sid;
  const std::int64_t* x;
  const std::int64_t* y;
  const std::int64_t* a;
  sensor_table<std::size_t>::view slot_of;
  std::size_t ignored;
  extent width;
  extent length;
  std::int64_t jolt;
  row_index* latest_rows;

  bool is_ball_inside(std::size_t slot, row_index row) const {
    const auto bit = [](bool set) { return static_cast<unsigned>(set); };
    return (bit(slot > ignored) & bit(width.contains(x[row])) & bit(length.contains(y[row]))) != 0;
  }
};

/// Lists the active ball's rows in `followed`, and stops at a ball that comes in, goes out or
/// jolts. Balls and legs alternate at random, so the loop does not branch on which a row is.
[[gnu::noinline]] const row_index* follow_ball(const contact_scan scan, std::size_t active,
                                               const row_index* next, const row_index* end,
                                               row_index*& followed) {
  row_index* out = followed;
  if (next == end) return end;
  // Each slot is looked up a row early, so that the tests need not wait for it.
  for (std::size_t coming = scan.slot_of[scan.sid[*next]]; next != end; ++next) {
    const row_index row = *next;
    const std::size_t slot =
        std::exchange(coming, scan.slot_of[scan.sid[*std::min(next + 1, end - 1)]]);
    scan.latest_rows[slot] = row;
    const bool is_active = slot == active;
    if (scan.is_ball_inside(slot, row) != is_active || (scan.a[row] >= scan.jolt && is_active))
      break;
    *out = row;
    out += is_active ? 1 : 0;
  }
  followed = out;
  return next;
}

class ball_contact final : public ticking_stage {
 public:
  ball_contact(const std::shared_ptr<const match>& played, std::int64_t rate_hz,
               const contact_columns& columns, const stage_context& context)
      : ticking_stage(played, rate_hz),
        columns_(columns),
        plan_(game()),
        slots_(game(), plan_.ignored(), [&](const sensor& each) { return plan_.slot_of(each.id); }),
        outputs_(context.wanted.size()),
        seen_(plan_.sensor_ids.size()),
        latest_rows_(seen_.size(), no_row),
        players_(game().players.size()) {}

  position frontier(std::size_t output, position input) const override {
    return output >= contact_ticks_output ? ticking_stage::frontier(output, input)
                                          : frontier_of_rows(input);
  }

  std::size_t state_bytes() const override {
    return seen_.size() * sizeof(sighting) + players_.size() * sizeof(player_state);
  }

 private:
  static constexpr std::size_t no_ball = SIZE_MAX;

  void on_rows(const batch& given, const tick& /*next*/, emitter& out) override {
    const batch rows = columns_.complete(given);
    const auto [sid, ts, x, y, z, a] = columns_.of(rows);
    places_ = {rows.times().data(), x, y, z};
    const contact_scan scan{sid,
                            x,
                            y,
                            a,
                            slots_.by_id(),
                            plan_.ignored(),
                            game().x,
                            game().y,
                            game().hits.acceleration,
                            latest_rows_.data()};
    buffer<row_index> followed(rows.size());
    row_index* next_followed = followed.data();
    const row_index* const end = rows.rows().data() + rows.size();
    const row_index* row = rows.rows().data();
    for (; (row = follow_ball(scan, active_, row, end, next_followed)) != end; ++row) {
      const std::size_t slot = scan.slot_of[sid[*row]];
      const bool was_active = slot == active_;
      on_ball(slot, scan.is_ball_inside(slot, *row), a[*row] >= scan.jolt, ts[*row]);
      if (was_active || slot == active_) *next_followed++ = *row;
    }
    update_sightings();
    followed.resize(static_cast<std::size_t>(next_followed - followed.data()));
    out.emit(ball_output, rows.select(followed.share()));
  }

  const sighting& sighting_of(std::size_t slot) {
    if (const row_index row = std::exchange(latest_rows_[slot], no_row); row != no_row) {
      seen_[slot] = {places_.times[row], places_.x[row], places_.y[row], places_.z[row]};
    }
    return seen_[slot];
  }

  void update_sightings() {
    for (std::size_t slot = 0; slot < seen_.size(); ++slot) sighting_of(slot);
  }

  void on_ball(std::size_t slot, bool inside, bool jolted, std::int64_t ts) {
    const timestamp now = sighting_of(slot).time;
    if (!inside) {
      hand_over(now, {});
      active_ = no_ball;
      return;
    }
    if (active_ == no_ball || sighting_of(active_).time < now - game().silence) active_ = slot;
    if (slot == active_ && jolted) on_jolt(seen_[slot], ts);
  }

  void on_jolt(const sighting& ball, std::int64_t ts) {
    update_sightings();
    const std::size_t limb = nearest_limb(ball);
    if (limb == plan_.ignored()) return;
    const timestamp play_stops = game().play_stops(ball.time);
    if (play_stops == ball.time) return;
    player_state& toucher = players_[plan_.wearers[limb]];
    const timestamp previous = std::exchange(toucher.last_touch, ball.time);
    if (previous > ball.time - game().hits.same_hit_within) return;
    const std::int64_t player_id = game().players[plan_.wearers[limb]].id;
    ++toucher.hits;
    hand_over(ball.time, {player_id, ball.time, play_stops});
    hits_.add_row({ball.time}, "hit", ts, player_id, plan_.sensor_ids[active_], ball.x, ball.y,
                  ball.z);
  }

  /// The ignored slot if none is within reach. Of limbs equally near, the first in the roster wins.
  std::size_t nearest_limb(const sighting& ball) const {
    const timestamp oldest = ball.time - game().silence;
    std::size_t nearest = plan_.ignored();
    double least = game().hits.reach * game().hits.reach;
    for (std::size_t limb = plan_.ignored(); limb-- > 0;) {
      const double apart = squared_distance(ball, seen_[limb]);
      if (apart <= least && seen_[limb].time >= oldest) {
        least = apart;
        nearest = limb;
      }
    }
    return nearest;
  }

  /// Credits the holder up to `now`, and starts the next possession.
  void hand_over(timestamp now, possession next) {
    if (holder_.player_id != 0) {
      players_[game().player_index(holder_.player_id)].held +=
          std::min(now, holder_.ends) - holder_.since;
    }
    holder_ = now < next.ends ? next : possession{};
  }

  std::size_t on_tick(const tick& now) override {
    hand_over(now.until, {holder_.player_id, now.until, holder_.ends});
    std::vector<bool> present(players_.size());
    for (std::size_t limb = 0; limb < plan_.wearers.size(); ++limb) {
      if (seen_[limb].time != start_of_time) present[plan_.wearers[limb]] = true;
    }
    const std::size_t before = ticks_.size();
    for (std::size_t index = 0; index < players_.size(); ++index) {
      if (!present[index]) continue;
      const player& who = game().players[index];
      ticks_.add_row({now.time}, now.ts, now.second, who.id, team_ids[who.side],
                     std::exchange(players_[index].held, {}).count(),
                     std::exchange(players_[index].hits, 0));
    }
    return ticks_.size() - before;
  }

  void flush(emitter& out) override {
    out.emit(hits_output, hits_.finish());
    emit_ticks(ticks_.finish(), contact_ticks_output, outputs_, out);
  }

  // Slots and indexes follow from the match file, so the state goes by the ids.
  void save_entries(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(plan_.sensor_ids[active_ == no_ball ? plan_.ignored() : active_]);
    entry.write(holder_);
    entry.write_count(seen_.size());
    for (std::size_t slot = 0; slot < seen_.size(); ++slot) {
      entry.write(plan_.sensor_ids[slot]);
      entry.write(seen_[slot]);
    }
    entry.write_count(players_.size());
    for (std::size_t index = 0; index < players_.size(); ++index) {
      entry.write(game().players[index].id);
      entry.write(players_[index]);
    }
  }

  void load_entry(decoder& entry) override {
    const std::size_t ball = plan_.slot_of(entry.read<std::int64_t>());
    active_ = ball > plan_.ignored() ? ball : no_ball;
    holder_ = entry.read<possession>();
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const std::size_t slot = plan_.slot_of(entry.read<std::int64_t>());
      seen_[slot] = entry.read<sighting>();
    }
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const std::size_t index = game().player_index(entry.read<std::int64_t>());
      players_[index] = entry.read<player_state>();
    }
  }

  contact_columns columns_;
  slot_plan plan_;
  sensor_table<std::size_t> slots_;
  std::size_t outputs_;

  /// By slot. Within on_rows, a sensor's latest row may be newer than its sighting.
  std::vector<sighting> seen_;
  std::vector<row_index> latest_rows_;
  struct {
    const timestamp* times;
    const std::int64_t* x;
    const std::int64_t* y;
    const std::int64_t* z;
  } places_{};
  std::size_t active_ = no_ball;
  std::vector<player_state> players_;
  possession holder_;

  batch_builder hits_{hit_columns()};
  batch_builder ticks_{contact_tick_columns()};
};

stage_plan plan_ball_contact(const stage_setup& setup) {
  const auto game = match_of(setup);
  const std::int64_t rate_hz = rate_of(setup);
  const stage_input& input = sensor_input(setup);
  const contact_columns columns(input, {"sid", "ts", "x", "y", "z", "a"});
  stage_plan plan{.outputs = {{"hits", hit_columns()}, {"ball", input.columns}},
                  .make =
                      [=](const stage_context& context) {
                        return std::make_unique<ball_contact>(game, rate_hz, columns, context);
                      },
                  .reads =
                      [=](std::size_t, const std::vector<column_mask>& wanted) {
                        column_mask read = wanted[ball_output];
                        read.resize(std::max(read.size(), columns.mask().size()));
                        for (const std::size_t index : columns.indexes()) read[index] = true;
                        return read;
                      },
                  .description = "find the active ball, its hits, and who has it",
                  .cost = 5,
                  .files_read = game->files,
                  .definition = players_and_halves(*game)};
  add_tick_outputs(plan, {"ticks", contact_tick_columns()}, rate_hz);
  return plan;
}

}  // namespace

stage_type ball_contact_type() {
  return {"soccer.ball_contact",
          "Finds the active ball and its hits, and reports who has had it.",
          {match_setting(), rate_setting()},
          plan_ball_contact};
}

}  // namespace cep::soccer
