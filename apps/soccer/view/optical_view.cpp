// Keeps the latest frames and results of a match that is tracked optically.
#include <cep/document.hpp>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"
#include "apps/soccer/tracking/position_stream.hpp"
#include "apps/soccer/tracking/venue.hpp"
#include "apps/soccer/view/result_readers.hpp"
#include "apps/soccer/view/view.hpp"

namespace cep::soccer {
namespace {

enum optical_input : std::uint8_t { optical_positions, optical_phases, first_optical_result };

struct optical_inputs {
  position_input positions;
  /// Columns of the phases.
  std::size_t in_play = 0;
  std::size_t holder = 0;
  result_readers results;
};

class optical_view final : public frame_stage {
 public:
  optical_view(const std::shared_ptr<const match>& game,
               std::shared_ptr<const optical_inputs> inputs, std::shared_ptr<game_screen> screen)
      : frame_stage(inputs->positions, optical_positions),
        inputs_(std::move(inputs)),
        screen_(std::move(screen)),
        state_(std::make_shared<game_state>(game)) {
    // A sink that is made for a reload may never run, and so must not replace the one that does.
    if (!screen_->shown()) screen_->show(state_);
  }

 private:
  void on_frame(frame seen) override {
    last_ = std::move(seen);
    show_frame();
  }

  void show_frame() {
    game_frame shown{.time = last_.time, .holder = holder_, .in_play = in_play_};
    for (const player_place& each : last_.players) {
      shown.people.push_back(
          {static_cast<std::int64_t>(each.id), sensor_x(each.at), sensor_y(each.at)});
    }
    if (const auto& ball = last_.ball) {
      const std::int64_t height = ball->height > 0 ? std::llrint(ball->height * 1000) : 0;
      shown.balls.push_back({0, sensor_x(ball->at), sensor_y(ball->at), height});
    }
    add_frame(*state_, std::move(shown));
    screen_->show(state_);
  }

  void on_period_end() override {}

  void on_other_rows(std::size_t input, const batch& rows) override {
    if (input != optical_phases) {
      return inputs_->results.read(input - first_optical_result, rows, *state_);
    }
    const row_index last = rows.rows().back();
    const column& holder = rows.column_at(inputs_->holder);
    holder_ = holder.is_null(last) ? 0 : holder.integers()[last];
    in_play_ = rows.column_at(inputs_->in_play).booleans()[last] != 0;
  }

  void save_own(encoder& out) const override {
    save_state(out, std::tie(last_, holder_, in_play_));
    save_results(*state_, out);
  }

  void load_own(decoder& in) override {
    auto own = std::tie(last_, holder_, in_play_);
    load_state(in, own);
    inputs_->results.load(in, *state_);
    last_.period == 0 ? screen_->show(state_) : show_frame();
  }

  std::shared_ptr<const optical_inputs> inputs_;
  std::shared_ptr<game_screen> screen_;
  std::shared_ptr<game_state> state_;
  frame last_;
  std::int64_t holder_ = 0;
  bool in_play_ = false;
};

stage_plan plan_optical_view(const stage_setup& setup, const std::shared_ptr<game_screen>& screen) {
  if (setup.inputs.size() < first_optical_result) {
    throw user_error(
        "sink " + in_quotes(setup.name) +
            " takes positions, the 'phases' of a soccer.play stage, and then any results",
        setup.values.where("input"));
  }
  const venue place = venue_of(setup);
  const stage_input& phases = setup.inputs[optical_phases];
  const auto inputs = std::make_shared<const optical_inputs>(optical_inputs{
      position_input(setup.inputs[optical_positions]),
      phases.require("in_play", data_type::boolean), phases.require("player_id", data_type::bigint),
      result_readers(std::span(setup.inputs).subspan(first_optical_result))});
  return {.make =
              [inputs, screen, game = rules_of(place)](const stage_context&) {
                return std::make_unique<optical_view>(game, inputs, screen);
              },
          .description = "keep the positions and the latest results for the live view",
          .cost = 1000,
          .files_read = place.files,
          .definition = "optical view"};
}

}  // namespace

stage_type optical_view_type(const std::shared_ptr<game_screen>& screen) {
  return {std::string(optical_view_type_name),
          "Shows optical tracking on the pitch of the live view.", venue_settings(),
          [screen](const stage_setup& setup) { return plan_optical_view(setup, screen); }};
}

}  // namespace cep::soccer
