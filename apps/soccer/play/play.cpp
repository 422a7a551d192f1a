// Reports passes, attempts on goal, turnovers, the score and who has the ball.
#include <deque>

#include <cep/stage.hpp>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/play/contact_records.hpp"
#include "apps/soccer/play/expected_goals.hpp"
#include "apps/soccer/result_columns.hpp"
#include "apps/soccer/tracking/position_stream.hpp"
#include "apps/soccer/tracking/venue.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

using sensed_shot_columns = integer_columns<3>;

/// In metres. A shot from higher is a header.
constexpr double header_height = 1.3;
/// A sensor's shot is an attempt's if it begins so near in time.
constexpr duration same_shot_within = 700ms;
constexpr std::size_t sensed_shots_kept = 8;

/// Those of a record that begins where a player releases the ball, and then its own.
schema release_columns(const schema& own) {
  schema columns = {{"query", data_type::varchar},
                    {"ts"},
                    {"period"},
                    {"player_id"},
                    {"player", data_type::varchar},
                    {"team_id", data_type::varchar},
                    {"kind", data_type::varchar},
                    {"attacks"},
                    {"x", data_type::real},
                    {"y", data_type::real},
                    {"end_x", data_type::real},
                    {"end_y", data_type::real}};
  columns.insert(columns.end(), own.begin(), own.end());
  return columns;
}

const schema pass_columns = release_columns(
    {{"completed", data_type::boolean}, {"receiver_id"}, {"receiver", data_type::varchar}});
const schema attempt_columns = release_columns({{"speed", data_type::real},
                                                {"outcome", data_type::varchar},
                                                {"xg", data_type::real},
                                                {"header", data_type::boolean},
                                                {"own_goal", data_type::boolean}});
const schema turnover_columns = {{"query", data_type::varchar},
                                 {"ts"},
                                 {"period"},
                                 {"player_id"},
                                 {"player", data_type::varchar},
                                 {"team_id", data_type::varchar},
                                 {"winner_id"},
                                 {"winner", data_type::varchar},
                                 {"x", data_type::real},
                                 {"y", data_type::real}};
const schema score_columns = {{"query", data_type::varchar}, {"ts"}, {"home"}, {"away"}};
const schema phase_columns = {{"query", data_type::varchar},   {"ts"},
                              {"in_play", data_type::boolean}, {"player_id"},
                              {"player", data_type::varchar},  {"team_id", data_type::varchar}};

/// The first record of one of soccer.shots' shots.
struct sensed_shot {
  std::int64_t id = 0;
  std::int64_t player_id = 0;
  timestamp time;
  /// In µm/s.
  std::int64_t speed = 0;
};

/// Appends the values of one row in turn.
class row_filler {
 public:
  explicit row_filler(batch_builder& rows) : rows_(rows) {}

  template <class... Values>
  void add(const Values&... values) {
    (rows_.column_at(next_++).append(values), ...);
  }
  void add_place(point at) { add(rounded_to(at.x, 100), rounded_to(at.y, 100)); }
  /// Ends the row, with NULL in the columns that are left.
  void end(timestamp time, const schema& columns) {
    while (next_ < columns.size()) rows_.column_at(next_++).append_null();
    rows_.end_row({time});
  }

 private:
  batch_builder& rows_;
  std::size_t next_ = 0;
};

class play_stage final : public frame_stage, play_listener {
 public:
  play_stage(const position_input& columns, const std::optional<sensed_shot_columns>& shots,
             pitch_size pitch)
      : frame_stage(columns, 0), shot_columns_(shots), pitch_(pitch), play_(pitch) {}

  auto fields() { return std::tie(contacts_, play_, records_, sensed_, score_, phase_, time_); }

 private:
  void on_frame(frame seen) override {
    contacts_.add(std::move(seen));
    take_moments(false);
  }

  timestamp held_since() const override { return time_; }

  void on_period_end() override {
    take_moments(true);
    contacts_ = {};
    play_.end_period(*this);
    records_.end_period();
    add_changes();
  }

  void take_moments(bool is_last) {
    while (const auto now = contacts_.next(is_last)) {
      time_ = now->seen.time;
      play_.add(*now, *this);
      records_.add(*now, play_);
      add_changes();
    }
  }

  void add_changes() {
    if (const auto score = play_.score(); std::exchange(score_, score) != score) {
      score_rows_.add_row({time_}, "score", in_picos(time_), score[0], score[1]);
    }
    const auto holder = play_.holder(time_);
    const phase now{play_.is_in_play(), holder ? std::optional(holder->id) : std::nullopt};
    if (std::exchange(phase_, now) == now) return;
    row_filler row(phase_rows_);
    row.add("phase", in_picos(time_), play_.is_in_play());
    if (holder) row.add(holder->id, label_of(holder->id), team_ids[holder->side]);
    row.end(time_, phase_columns);
  }

  void add_release(row_filler& row, const char* query, const release& from, std::size_t side,
                   point end) const {
    row.add(query, in_picos(from.time), from.period, from.player.id, label_of(from.player.id),
            team_ids[side], set_piece_names.at(static_cast<std::size_t>(from.kind)),
            side == from.player.side ? from.attacks : -from.attacks);
    row.add_place(from.ball.at);
    row.add_place(end);
  }

  void on_pass(const release& from, point end, const std::optional<player_place>& next) override {
    row_filler row(pass_rows_);
    add_release(row, "pass", from, from.player.side, end);
    const bool is_completed = next && next->side == from.player.side;
    row.add(is_completed);
    if (is_completed) row.add(next->id, label_of(next->id));
    row.end(time_, pass_columns);
  }

  void on_attempt(const release& from, point end, shot_outcome outcome) override {
    constexpr std::array<std::string_view, 4> outcomes = {"goal", "stopped", "missed", "goal"};
    const bool is_own = outcome == shot_outcome::own_goal;
    const bool is_header = from.ball.height > header_height;
    const shot_kind kind = from.kind == set_piece::penalty     ? shot_kind::penalty
                           : from.kind == set_piece::free_kick ? shot_kind::free_kick
                           : is_header                         ? shot_kind::header
                                                               : shot_kind::foot;
    const point before_goal{pitch_.length / 2 - from.ball.at.x * static_cast<double>(from.attacks),
                            from.ball.at.y};
    row_filler row(attempt_rows_);
    add_release(row, "attempt", from, is_own ? 1 - from.player.side : from.player.side, end);
    row.add(kmh_of(from), outcomes.at(static_cast<std::size_t>(outcome)),
            is_own ? 0.0 : expected_goals(before_goal, kind), is_header, is_own);
    row.end(time_, attempt_columns);
  }

  /// The ball's own sensor knows its speed best.
  double kmh_of(const release& from) const {
    for (const sensed_shot& each : sensed_) {
      if (each.player_id == static_cast<std::int64_t>(from.player.id) &&
          std::chrono::abs(each.time - from.time) <= same_shot_within) {
        return rounded_to(kmh_of_sensor(each.speed), 1e6);
      }
    }
    return rounded_to(from.velocity.speed() * kmh_per_metre_a_second, 100);
  }

  void on_turnover(const frame& seen, const player_place& loser,
                   const player_place& winner) override {
    row_filler row(turnover_rows_);
    row.add("turnover", in_picos(time_), seen.period, loser.id, label_of(loser.id),
            team_ids[loser.side], winner.id, label_of(winner.id));
    row.add_place(winner.at);
    row.end(time_, turnover_columns);
  }

  void on_other_rows(std::size_t /*input*/, const batch& given) override {
    if (!shot_columns_) return;
    const batch rows = shot_columns_->complete(given);
    const auto [id, player_id, v] = shot_columns_->of(rows);
    for (const row_index row : rows.rows()) {
      if (!sensed_.empty() && sensed_.back().id == id[row]) continue;
      sensed_.push_back({id[row], player_id[row], rows.times()[row], v[row]});
      if (sensed_.size() > sensed_shots_kept) sensed_.pop_front();
    }
  }

  void flush(emitter& out) override {
    std::size_t output = 0;
    for (batch_builder* rows :
         {&pass_rows_, &attempt_rows_, &turnover_rows_, &score_rows_, &phase_rows_}) {
      out.emit(output++, rows->finish());
    }
    records_.flush(out, output);
  }

  void save_own(encoder& out) const override { save_state(out, *this); }
  void load_own(decoder& in) override { load_state(in, *this); }

  /// Whether the ball is in play, and who has it.
  using phase = std::pair<bool, std::optional<std::size_t>>;

  std::optional<sensed_shot_columns> shot_columns_;
  pitch_size pitch_;
  contact_finder contacts_;
  play_follower play_;
  contact_records records_;
  std::deque<sensed_shot> sensed_;
  /// Those that were last reported.
  std::array<std::int64_t, 2> score_{};
  phase phase_;
  /// That of the latest moment, and so of the rows that are made.
  timestamp time_ = start_of_time;

  batch_builder pass_rows_{pass_columns};
  batch_builder attempt_rows_{attempt_columns};
  batch_builder turnover_rows_{turnover_columns};
  batch_builder score_rows_{score_columns};
  batch_builder phase_rows_{phase_columns};
};

stage_plan plan_play(const stage_setup& setup) {
  const venue place = venue_of(setup);
  std::optional<sensed_shot_columns> shots;
  if (setup.inputs.size() == 2) {
    shots = sensed_shot_columns(setup.inputs[1], {"shot_id", "player_id", "v"});
  } else {
    require_inputs(setup, 1, "the rows of a soccer.positions stage, and any of a soccer.shots");
  }
  const position_input columns(setup.inputs[0]);
  return {.outputs = {{"passes", pass_columns},
                      {"attempts", attempt_columns},
                      {"turnovers", turnover_columns},
                      {"score", score_columns},
                      {"phases", phase_columns},
                      {"hits", hit_columns()},
                      {"shots", shot_columns()},
                      {"ticks", contact_tick_columns()}},
          .make =
              [=, pitch = place.pitch](const stage_context&) {
                return std::make_unique<play_stage>(columns, shots, pitch);
              },
          .reads =
              [=](std::size_t input, const std::vector<column_mask>&) {
                return input == 0 || !shots ? columns.mask() : shots->mask();
              },
          .description = "find passes, attempts on goal, the score and who has the ball",
          .cost = place.game ? 1.0 : 1000.0,
          .files_read = place.files,
          .definition = "play"};
}

}  // namespace

stage_type play_type() {
  return {"soccer.play", "Finds passes, attempts on goal, turnovers and the score in positions.",
          venue_settings(), plan_play};
}

}  // namespace cep::soccer
