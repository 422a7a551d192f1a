// The records that soccer.ball_contact and soccer.shots make of sensor rows, made of frames.
#pragma once

#include <map>

#include <cep/stage.hpp>

#include "apps/soccer/play/frame_ticks.hpp"
#include "apps/soccer/play/play_follower.hpp"

namespace cep::soccer {

class contact_records {
 public:
  contact_records();

  /// `play` has been given the moment.
  void add(const moment& now, const play_follower& play);
  void end_period();
  /// To three outputs from `first` on: hits, shots and ticks.
  void flush(emitter& out, std::size_t first);

  auto fields() {
    return std::tie(clock_, players_, holder_, credited_, last_hitter_, shot_, shots_);
  }

 private:
  struct since_tick {
    std::size_t side = 0;
    duration held{};
    std::int64_t hits = 0;
  };

  void credit(timestamp until);
  void add_tick_rows(const tick& due);
  void add_shot_row(const moment& now, const release& shot);

  frame_ticks clock_;
  /// By id.
  std::map<std::size_t, since_tick> players_;
  std::optional<std::size_t> holder_;
  timestamp credited_;
  std::optional<std::size_t> last_hitter_;
  /// When the latest shot was released, and how many there have been.
  timestamp shot_ = start_of_time;
  std::int64_t shots_ = 0;

  batch_builder hit_rows_;
  batch_builder shot_rows_;
  batch_builder tick_rows_;
};

}  // namespace cep::soccer
