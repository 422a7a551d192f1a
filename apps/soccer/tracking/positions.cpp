// Makes one stream of smooth positions of any form of input, and says who plays, when, and which
// way.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/ticks.hpp"
#include "apps/soccer/tracking/doubts.hpp"
#include "apps/soccer/tracking/ends.hpp"
#include "apps/soccer/tracking/frame_reader.hpp"
#include "apps/soccer/tracking/input_check.hpp"
#include "apps/soccer/tracking/position_stream.hpp"
#include "apps/soccer/tracking/smoother.hpp"
#include "apps/soccer/tracking/squad.hpp"

namespace cep::soccer {
namespace {

using namespace std::chrono_literals;

constexpr data_type text = data_type::varchar;

const schema match_columns = {{"query", text},
                              {"ts"},
                              {"form", text},
                              {"length", data_type::real},
                              {"width", data_type::real},
                              {"home", text},
                              {"away", text}};
const schema period_columns = {{"query", text}, {"ts"},    {"period"},
                               {"ts_start"},    {"clock"}, {"ended", data_type::boolean},
                               {"home_attacks"}};
const schema squad_columns = {{"query", text},   {"ts"},         {"player_id"},  {"player", text},
                              {"team_id", text}, {"name", text}, {"shirt", text}};
const schema jump_columns = {
    {"query", text}, {"ts"}, {"player", text}, {"distance", data_type::real}};

constexpr std::uint64_t faults_shown = 5;
/// A feed's user hears of doubts after so many frames, and not only at the end.
constexpr std::uint64_t frames_until_warning = 1500;
/// In metres. A player's place moves by so much when the sensor on one of his legs drops out.
constexpr double half_a_stride = 0.6;
constexpr duration shortest_frame = 4ms;
/// Picoseconds hold some 100 days, so a clock that starts later than this counts from its start.
constexpr duration longest_match = 1000h;
/// Teams that have stood the other way round for so long have changed ends.
constexpr duration change_of_ends = 30s;
/// Where the match clock stands as each period begins.
constexpr std::array<duration, 5> usual_clocks = {0min, 45min, 90min, 105min, 120min};

struct positions_settings {
  venue place;
  reader_plan reader;
  double rate_hz = 0;
  /// For the first period; 0 if it is inferred.
  std::int64_t home_attacks = 0;
};

struct open_period {
  std::int64_t number = 0;
  timestamp start;
  duration clock{};
  /// 0 if it is inferred.
  std::int64_t given_direction = 0;
  ends_watch ends;

  auto fields() { return std::tie(number, start, clock, given_direction, ends); }
  std::int64_t home_attacks() const {
    return given_direction != 0 ? given_direction : ends.home_attacks();
  }
};

struct left_out {
  std::uint64_t rows = 0;
  std::uint64_t late = 0;
  std::uint64_t rejected = 0;
  std::uint64_t between_periods = 0;
  std::uint64_t player_jumps = 0;
  std::uint64_t ball_jumps = 0;
};

class positions_stage final : public stage, frame_intake {
 public:
  positions_stage(std::shared_ptr<const positions_settings> chosen, const stage_context& context)
      : chosen_(std::move(chosen)),
        game_(chosen_->place.game.get()),
        reader_(chosen_->reader.make()),
        warn_(context.warn),
        is_strict_(context.options.strict),
        check_(chosen_->place.pitch),
        smoother_(chosen_->place.pitch, game_ == nullptr ? 0 : half_a_stride) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    reader_->read(rows, *this);
    flush(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override {
    reader_->finish(*this);
    if (game_ == nullptr) check_whole_input();
    end_period(last_);
    flush(out);
  }

  /// The rows have the match's own time, whatever the input's event time is. Between periods it is
  /// past the end of the last, whose results would otherwise wait for the next kick-off.
  position frontier(std::size_t /*output*/, position /*input*/) const override {
    return {period_ ? emitted_ : emitted_ + 1ns};
  }

  void save(state_writer& out) const override { save_state(out.shared(), *this); }
  void load(decoder& entry) override { load_state(entry, *this); }
  auto fields() {
    return std::tie(*reader_, squad_, announced_, check_, doubts_, smoother_, period_, ended_,
                    offset_, last_, emitted_, counts_);
  }

  std::size_t state_bytes() const override { return smoother_.memory_bytes(); }

  stage_report report() const override {
    stage_report result{.rows_late = counts_.late, .rows_rejected = counts_.rejected};
    const auto note = [&](std::uint64_t count, const char* noun, const char* rest) {
      if (count > 0) result.notes.push_back(counted(count, noun) + rest + " left out");
    };
    note(counts_.between_periods, "row", " outside the periods");
    note(counts_.player_jumps, "impossible jump", " of players");
    note(counts_.ball_jumps, "impossible jump", " of the ball");
    for (std::string& doubt : doubts()) result.notes.push_back(std::move(doubt));
    return result;
  }

 private:
  std::vector<std::string> doubts() const { return doubts_.doubts(game_ == nullptr); }

  std::size_t enrol(std::size_t side, std::string_view label) override {
    return squad_.enrol(side, label, chosen_->place);
  }

  void reject(const std::string& reason) override {
    ++counts_.rows;
    count_fault(counts_.rejected, 1, "rejected: " + reason);
  }

  void count_fault(std::uint64_t& count, std::size_t rows, const std::string& what) {
    const std::string line = last_ == start_of_time
                                 ? fmt::format("a row at the start: {}", what)
                                 : fmt::format("a row after {:.2f} s: {}", input_seconds(), what);
    if (is_strict_) throw run_error(line);
    if (count < faults_shown) warn_(line);
    count += rows;
  }

  double input_seconds() const { return in_seconds((last_ - offset_).time_since_epoch()); }

  void take(frame seen, std::size_t rows) override {
    counts_.rows += rows;
    if (seen.period == between_periods) {
      counts_.between_periods += rows;
      return end_period(seen.time);
    }
    if (!put_on_clock(seen)) {
      if (rows > 0) count_fault(counts_.late, rows, "late: its time does not follow on");
      return;
    }
    if (has_no_known_end(seen.period)) seen.period = std::max(seen.period, inferred_period(seen));
    std::optional<duration> step;
    if (period_ && period_->number == seen.period) step = seen.time - last_;
    if (!step) end_period(seen.time);
    if (game_ == nullptr) check_.add(seen, step);
    open_period& current = period_ ? *period_ : begin_period(seen);
    current.ends.add(seen);
    seen.home_attacks = current.home_attacks();
    if (!step) add_period_row(current, seen.time, false);
    last_ = seen.time;
    announce_players();
    for (const jump& each : smoother_.add(std::move(seen))) add_jump_row(each);
    add_smooth_frames(false);
  }

  /// A clock that starts again with a period is made to run on. False for a frame that is late.
  bool put_on_clock(frame& seen) {
    const bool is_first = last_ == start_of_time;
    const timestamp earliest = std::max(last_ + shortest_frame, emitted_ + 1ns);
    if (game_ != nullptr) return seen.time >= earliest;
    const duration given = seen.time.time_since_epoch();
    if (is_first && std::chrono::abs(given) > longest_match) offset_ = -given;
    if (!is_first && seen.period > period_.value_or(ended_).number &&
        seen.time + offset_ < last_ + shortest_frame) {
      offset_ = std::chrono::ceil<std::chrono::seconds>(last_.time_since_epoch()) + 1s - given;
    }
    seen.time += offset_;
    if (std::chrono::abs(seen.time.time_since_epoch()) > 2 * longest_match) return false;
    return seen.time >= earliest;
  }

  /// The metadata of a match that goes on does not say where its period will end.
  bool has_no_known_end(std::int64_t period) const {
    const auto& facts = chosen_->place.metadata;
    return period == unnamed_period || (facts && facts->periods.contains(period) &&
                                        facts->periods.at(period).last == frame_range::open);
  }

  std::int64_t inferred_period(const frame& seen) const {
    if (!period_) return ended_.number + 1;
    const ends_watch& ends = period_->ends;
    const bool is_next = ends.are_changed(seen) &&
                         (ends.kick_off_from_other_ends(seen) || smoother_.is_another_scene(seen) ||
                          ends.changed_for(seen) > change_of_ends);
    return period_->number + (is_next ? 1 : 0);
  }

  open_period& begin_period(const frame& seen) {
    const venue& place = chosen_->place;
    if (last_ == start_of_time) {
      match_rows_.add_row({seen.time}, "match", in_picos(seen.time), chosen_->reader.form,
                          place.pitch.length, place.pitch.width, place.team_names[0],
                          place.team_names[1]);
    }
    if (ended_.number == seen.period) return period_.emplace(ended_);
    const auto index = static_cast<std::size_t>(seen.period - 1);
    open_period next{seen.period, seen.time, usual_clocks[std::min(index, usual_clocks.size() - 1)],
                     ended_.number == 0 ? chosen_->home_attacks : 0};
    if (game_ != nullptr) {
      const half& current = game_->halves.at(index);
      next = {seen.period, current.time.start, {}, current.team_a_goal == 0 ? 1 : -1};
      for (const half& each : std::span(game_->halves).first(index)) {
        next.clock += each.time.end - each.time.start;
      }
    } else if (place.metadata && place.metadata->periods.contains(seen.period)) {
      const auto first = static_cast<double>(place.metadata->periods.at(seen.period).first);
      next.start = std::min(time_of_seconds(first / chosen_->rate_hz) + offset_, seen.time);
    }
    return period_.emplace(next);
  }

  /// `next` is the time of what shows that it is over. The end follows the period's last tick.
  void end_period(timestamp next) {
    if (!period_) return;
    add_smooth_frames(true);
    smoother_.start_again();
    emitted_ = last_ + 1ns;
    if (const half* current = game_ == nullptr ? nullptr : game_->half_at(last_)) {
      emitted_ = next == last_ ? tick_after(*game_, 1, last_).time : current->time.end;
    }
    add_period_row(*period_, last_, true);
    add_end_of_period(position_rows_, emitted_);
    ended_ = *period_;
    period_.reset();
  }

  void add_smooth_frames(bool is_last) {
    while (const auto ready = smoother_.next(is_last)) {
      add_position_rows(position_rows_, *ready, squad_.members());
      emitted_ = ready->time;
      doubts_.add(*ready);
      if (doubts_.frames() == frames_until_warning) std::ranges::for_each(doubts(), warn_);
    }
  }

  void add_period_row(const open_period& which, timestamp time, bool has_ended) {
    period_rows_.add_row({time}, "period", in_picos(time), which.number, in_picos(which.start),
                         to_millis(which.clock.count()), has_ended, which.home_attacks());
  }

  void announce_players() {
    for (; announced_ < squad_.members().size(); ++announced_) {
      const squad_member& who = squad_.members()[announced_];
      squad_rows_.add_row({last_}, "player", in_picos(last_), who.id, who.label, team_ids[who.side],
                          who.name, who.shirt);
    }
  }

  void add_jump_row(const jump& found) {
    ++(found.player ? counts_.player_jumps : counts_.ball_jumps);
    jump_rows_.add_row({last_}, "jump", in_picos(last_),
                       found.player ? squad_.members()[*found.player].label : "ball",
                       rounded_to(found.metres, 100));
  }

  void check_whole_input() const {
    if (counts_.rows == 0) throw run_error("the input has no rows that could be read");
    if (counts_.rejected * 4 > counts_.rows) {
      throw run_error(fmt::format("{} of the {} rows were rejected, so the input is not analysed",
                                  counts_.rejected, counts_.rows));
    }
    if (counts_.late * 4 > counts_.rows) {
      throw run_error(fmt::format(
          "{} of the {} rows are out of order. Rows have to be sorted by time, in seconds, and a "
          "clock that starts again needs a column 'period'",
          counts_.late, counts_.rows));
    }
    check_.finish();
  }

  void flush(emitter& out) {
    std::size_t output = 0;
    for (batch_builder* rows :
         {&position_rows_, &match_rows_, &period_rows_, &squad_rows_, &jump_rows_}) {
      out.emit(output++, rows->finish());
    }
  }

  std::shared_ptr<const positions_settings> chosen_;
  /// Null for optical tracking.
  const match* game_;
  std::unique_ptr<frame_reader> reader_;
  std::function<void(const std::string&)> warn_;
  bool is_strict_;

  squad_list squad_;
  std::size_t announced_ = 0;
  input_check check_;
  doubt_watch doubts_;
  smoother smoother_;
  std::optional<open_period> period_;
  /// The latest that has ended. Its number is 0 if none has.
  open_period ended_;
  /// What is added to the input's times.
  duration offset_{};
  /// The times of the last frame that came in, and of the last that went out.
  timestamp last_ = start_of_time;
  timestamp emitted_ = start_of_time;
  left_out counts_;

  batch_builder position_rows_{position_columns()};
  batch_builder match_rows_{match_columns};
  batch_builder period_rows_{period_columns};
  batch_builder squad_rows_{squad_columns};
  batch_builder jump_rows_{jump_columns};
};

positions_settings positions_settings_of(const stage_setup& setup) {
  require_inputs(setup, 1, "one input, of sensor rows or of optical tracking");
  const settings& values = setup.values;
  positions_settings chosen{venue_of(setup)};
  if (chosen.place.game) {
    for (const char* optical : {"frame_rate", "home_attacks"}) {
      if (!values.has(optical)) continue;
      throw user_error(in_quotes(optical) + " is for optical tracking, and not for sensors",
                       values.where(optical));
    }
    chosen.reader =
        plan_sensor_reader(sensor_input(setup), chosen.place, values.get<bool>("needs_speeds"));
    return chosen;
  }
  std::optional<double> rate_hz;
  if (chosen.place.metadata) rate_hz = chosen.place.metadata->rate_hz;
  if (values.has("frame_rate")) rate_hz = values.get<double>("frame_rate");
  if (rate_hz && !(*rate_hz >= 4 && *rate_hz <= 200)) {
    throw user_error("the rate has to be from 4 to 200 frames a second",
                     values.where("frame_rate"));
  }
  chosen.rate_hz = rate_hz.value_or(0);
  const stage_input& input = setup.inputs[0];
  chosen.reader = chosen.place.metadata && !is_tracking_table(input.columns)
                      ? plan_provider_reader(input, chosen.place, chosen.rate_hz)
                      : plan_table_reader(input, rate_hz);
  if (values.has("home_attacks")) {
    chosen.home_attacks = values.get<std::string>("home_attacks") == "right" ? 1 : -1;
  }
  return chosen;
}

stage_plan plan_positions(const stage_setup& setup) {
  const auto chosen = std::make_shared<const positions_settings>(positions_settings_of(setup));
  const auto& game = chosen->place.game;
  return {
      .outputs = {{"positions", position_columns()},
                  {"match", match_columns},
                  {"periods", period_columns},
                  {"players", squad_columns},
                  {"jumps", jump_columns}},
      .make =
          [=](const stage_context& context) {
            return std::make_unique<positions_stage>(chosen, context);
          },
      .reads = [=](std::size_t, const std::vector<column_mask>&) { return chosen->reader.columns; },
      .description = "make smooth positions of " + chosen->reader.form + " rows",
      // For a frame, as that of the stages which read it is, though a long row is only part of one.
      .cost = game ? 4.0 : 4000.0,
      .files_read = chosen->place.files,
      .definition = "positions of " + (game ? players_and_halves(*game) : chosen->reader.form)};
}

}  // namespace

stage_type positions_type() {
  std::vector<setting_spec> accepts = venue_settings();
  accepts.push_back({"frame_rate", setting_type::real, "How many frame numbers make a second."});
  accepts.push_back({.name = "home_attacks",
                     .description = "Which way the home team plays in the first period.",
                     .choices = {"left", "right"}});
  accepts.push_back({"needs_speeds", setting_type::boolean,
                     "Whether sensor rows that have no speeds fail the run.", false});
  // A feed whose first coordinates are whole has NUMBER columns, which must keep their fractions.
  return {"soccer.positions", "Makes smooth positions of sensor rows or of optical tracking.",
          std::move(accepts), plan_positions, /*takes_any_type=*/true};
}

}  // namespace cep::soccer
