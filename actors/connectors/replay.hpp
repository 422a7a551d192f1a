// Plays a stream back at the pace of its event times, or at a multiple of it.
#pragma once

#include <atomic>
#include <memory>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/source/replay_state.hpp"

namespace cep {

/// Changes the pace of a running replay, which follows within a twentieth of a second. Any thread
/// may use it, and it lasts through reloads.
struct replay_dial {
  /// Above 0.
  std::atomic<double> speed;
  std::atomic<bool> paused = false;
  /// Whether the replay runs in this process.
  std::atomic<bool> is_followed = false;
};

/// A row goes out when `speed` times the wall-clock time since the first row has reached the event
/// time since the first row. It changes when rows appear, and nothing else.
stage_plan plan_replay(const schema& columns, double speed);

/// Null unless plan_replay made the plan.
std::shared_ptr<replay_dial> dial_of(const stage_plan& plan);

}  // namespace cep
