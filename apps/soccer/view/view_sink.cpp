// Takes a picture of the pitch 25 times in each second of event time, and keeps the latest results.
#include <cep/document.hpp>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/view/result_readers.hpp"
#include "apps/soccer/view/view.hpp"

namespace cep::soccer {
namespace {

constexpr duration frame_interval = std::chrono::milliseconds(40);
/// Beyond any pitch, yet safe to add up.
constexpr std::int64_t farthest_shown = std::int64_t{1} << 30U;

enum view_input : std::uint8_t { view_samples, view_hits, first_view_result };

struct view_inputs {
  integer_columns<4> samples;
  integer_columns<2> hits;
  result_readers results;
};

struct last_sample {
  timestamp time = start_of_time;
  spot place;
};

/// A player has the ball that he hit until play stops, unless it leaves the pitch sooner.
struct last_hit {
  std::int64_t player_id = 0;
  std::int64_t ball = 0;
  timestamp play_stops = start_of_time;
};

class view_sink final : public stage {
 public:
  view_sink(const std::shared_ptr<const match>& game, std::shared_ptr<const view_inputs> inputs,
            std::shared_ptr<game_screen> screen)
      : inputs_(std::move(inputs)),
        screen_(std::move(screen)),
        state_(std::make_shared<game_state>(game)),
        slots_(*game, game->sensors.size(),
               [&](const sensor& each) {
                 return static_cast<std::size_t>(&each - game->sensors.data());
               }),
        samples_(game->sensors.size() + 1) {
    // A sink that is made for a reload may never run, and so must not replace the one that does.
    if (!screen_->shown()) show();
  }

  void on_batch(std::size_t input, const batch& rows, emitter& /*out*/) override {
    if (!is_shown_) show();
    if (input == view_samples) return on_samples(inputs_->samples.complete(rows));
    if (input == view_hits) return on_hits(inputs_->hits.complete(rows));
    inputs_->results.read(input - first_view_result, rows, *state_);
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override { take_frame(); }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(now_);
    entry.write(hit_);
    entry.write_array<last_sample>(samples_);
    save_results(*state_, entry);
  }

  void load(decoder& entry) override {
    now_ = entry.read<timestamp>();
    hit_ = entry.read<last_hit>();
    for (const last_sample& each : entry.read_array<last_sample>()) {
      if (each.time != start_of_time) samples_[slots_.by_id()[each.place.id]] = each;
    }
    inputs_->results.load(entry, *state_);
    take_frame();
    show();
  }

  std::size_t state_bytes() const override { return state_bytes_; }

 private:
  const match& game() const { return *state_->game; }

  void show() {
    screen_->show(state_);
    is_shown_ = true;
  }

  void on_samples(const batch& rows) {
    const auto [sid, x, y, z] = inputs_->samples.of(rows);
    const auto times = rows.times();
    const auto slots = slots_.by_id();
    for (const row_index row : rows.rows()) {
      if (times[row] >= next_frame_) {
        take_frame();
        next_frame_ = times[row] + frame_interval;
      }
      now_ = times[row];
      samples_[slots[sid[row]]] = {now_, {sid[row], x[row], y[row], z[row]}};
      if (sid[row] == hit_.ball && !(game().x.contains(x[row]) && game().y.contains(y[row]))) {
        hit_ = {};
      }
    }
  }

  void on_hits(const batch& rows) {
    if (rows.empty()) return;
    const auto [player_id, ball] = inputs_->hits.of(rows);
    const row_index last = rows.rows().back();
    hit_ = {player_id[last], ball[last], game().play_stops(rows.times()[last])};
  }

  void take_frame() {
    if (now_ == start_of_time) return;
    game_frame frame{.time = now_, .in_play = game().play_stops(now_) > now_};
    frame.holder = now_ < hit_.play_stops ? hit_.player_id : 0;
    for (std::size_t slot = 0; slot < game().sensors.size(); ++slot) {
      const sensor& worn = game().sensors[slot];
      if (worn.kind == sensor_kind::hand || samples_[slot].time < now_ - game().silence) continue;
      const auto near = [](std::int64_t at) {
        return std::clamp(at, -farthest_shown, farthest_shown);
      };
      const spot& at = samples_[slot].place;
      if (worn.kind == sensor_kind::ball) {
        frame.balls.push_back({worn.id, near(at.x), near(at.y), near(at.z)});
      } else {
        add_leg(frame.people, {worn.player_id, near(at.x), near(at.y)});
      }
    }
    add_frame(*state_, std::move(frame));
    if (frames_taken_++ % frames_kept == 0) measure();
  }

  /// A person stands at the mean of his legs.
  static void add_leg(std::vector<spot>& people, const spot& leg) {
    const auto other = std::find_if(people.rbegin(), people.rend(),
                                    [&](const spot& each) { return each.id == leg.id; });
    if (other == people.rend()) return people.push_back(leg);
    *other = {leg.id, (other->x + leg.x) / 2, (other->y + leg.y) / 2};
  }

  void measure() {
    state_bytes_ = frames_kept * sizeof(spot) * game().players.size();
    for (const auto& stream : state_->heat) {
      for (const auto& map : stream.second.cells) state_bytes_ += 4 * map.second.size();
    }
  }

  std::shared_ptr<const view_inputs> inputs_;
  std::shared_ptr<game_screen> screen_;
  std::shared_ptr<game_state> state_;
  bool is_shown_ = false;
  /// Each sensor's index in the match, and one more for all that are unknown.
  sensor_table<std::size_t> slots_;

  std::vector<last_sample> samples_;
  last_hit hit_;
  timestamp now_ = start_of_time;
  timestamp next_frame_ = start_of_time;
  std::size_t frames_taken_ = 0;
  std::size_t state_bytes_ = 0;
};

view_inputs view_inputs_of(const stage_setup& setup) {
  if (setup.inputs.size() < first_view_result) {
    throw user_error("sink " + in_quotes(setup.name) +
                         " takes sensor rows, the 'hits' of a soccer.ball_contact stage, and then "
                         "any results",
                     setup.values.where("input"));
  }
  return {{setup.inputs[view_samples], {"sid", "x", "y", "z"}},
          {setup.inputs[view_hits], {"player_id", "ball"}},
          result_readers(std::span(setup.inputs).subspan(first_view_result))};
}

stage_plan plan_view(const stage_setup& setup, const std::shared_ptr<game_screen>& screen) {
  const auto game = match_of(setup);
  const auto inputs = std::make_shared<const view_inputs>(view_inputs_of(setup));
  std::string definition = "view of " + players_and_halves(*game);
  for (const extent side : {game->x, game->y}) {
    definition += ", " + std::to_string(side.low) + " to " + std::to_string(side.high);
  }
  return {
      .make =
          [=](const stage_context&) { return std::make_unique<view_sink>(game, inputs, screen); },
      .reads =
          [=](std::size_t input, const std::vector<column_mask>&) {
            if (input == view_samples) return inputs->samples.mask();
            if (input == view_hits) return inputs->hits.mask();
            return inputs->results.mask(input - first_view_result);
          },
      .description = "keep the positions and the latest results for the live view",
      .cost = 6,
      .files_read = game->files,
      .definition = definition};
}

}  // namespace

stage_type view_type(const std::shared_ptr<game_screen>& screen) {
  return {std::string(view_type_name),
          "Shows the match on the pitch of the live view.",
          {match_setting()},
          [screen](const stage_setup& setup) { return plan_view(setup, screen); }};
}

}  // namespace cep::soccer
