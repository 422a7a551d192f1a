#include "actors/connectors/replay.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/waiter.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

using wall_clock = std::chrono::steady_clock;

/// Dense rows go out together, since a wake-up for each would keep every thread busy.
constexpr duration shortest_replay_wait = std::chrono::milliseconds(2);
/// The dial is read this often.
constexpr duration longest_replay_wait = std::chrono::milliseconds(50);

class replay_stage final : public stage {
 public:
  replay_stage(std::shared_ptr<const replay_dial> dial, const stage_context& context)
      : dial_(std::move(dial)), waiter_(context.wake) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    held_.push_back(rows);
    if (held_.size() == 1) resume(out);
  }

  pending_work pending() const override {
    if (held_.empty()) return pending_work::none;
    return waiter_.is_waiting() ? pending_work::blocked : pending_work::ready;
  }

  void resume(emitter& out) override {
    const auto now = wall_clock::now();
    batch& first = held_.front();
    const auto& rows = first.rows();
    const auto first_timed = std::partition_point(rows.begin(), rows.end(), [&](row_index row) {
      return first.times()[row] == start_of_time;
    });
    if (!origin_ && first_timed != rows.end()) origin_.emplace(first.times()[*first_timed], now);
    if (first_timed != rows.end()) follow_dial(first.times()[*first_timed], now);
    const auto not_due = std::partition_point(
        first_timed, rows.end(), [&](row_index row) { return is_due(first.times()[row], now); });
    const auto count = static_cast<std::size_t>(not_due - rows.begin());
    out.emit(0, first.slice(0, count));
    if (count == first.size()) return held_.pop_front();
    first = first.slice(count, first.size() - count);
    const duration left = speed_ > 0 ? due_time(next().time) - now : longest_replay_wait;
    waiter_.start(nullptr, std::clamp(left, shortest_replay_wait, longest_replay_wait));
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return held_.empty() ? input : std::min(input, next());
  }

  void on_stop() override {
    is_stopping_ = true;
    waiter_.interrupt();
  }

  /// They have been read, but as far as the user can see they are still to come.
  stage_report report() const override {
    stage_report waiting;
    for (const batch& rows : held_) waiting.rows_held += rows.size();
    return waiting;
  }

  void save(state_writer& out) const override { save_replay(out, held_); }
  void load(decoder& entry) override { held_ = load_replay(entry); }

 private:
  position next() const { return held_.front().position_at(held_.front().rows().front()); }

  /// A new speed counts from the event time that has been reached. That is no later than the next
  /// row's, so a replay that has fallen behind does not hurry after it is slowed.
  void follow_dial(timestamp next_time, wall_clock::time_point now) {
    const double speed = dial_->paused ? 0 : dial_->speed.load();
    if (speed == speed_) return;
    const double played = static_cast<double>((now - origin_->second).count()) * speed_;
    const timestamp reached = played >= std::min(nanos_since_origin(next_time), century)
                                  ? next_time
                                  : origin_->first + duration(static_cast<std::int64_t>(played));
    origin_.emplace(std::min(reached, next_time), now);
    speed_ = speed;
  }

  bool is_due(timestamp time, wall_clock::time_point now) const {
    return is_stopping_ || (speed_ > 0 && due_time(time) <= now);
  }

  double nanos_since_origin(timestamp time) const {
    return static_cast<double>(static_cast<std::uint64_t>(to_nanos(time)) -
                               static_cast<std::uint64_t>(to_nanos(origin_->first)));
  }

  wall_clock::time_point due_time(timestamp time) const {
    const double nanos = std::min(nanos_since_origin(time) / speed_, century);
    return origin_->second + duration(static_cast<std::int64_t>(nanos));
  }

  static constexpr double century = 3e18;

  std::shared_ptr<const replay_dial> dial_;
  /// 0 while it is paused, and before the first row.
  double speed_ = 0;
  /// The event time that had been reached when the speed was last set, and when that was.
  std::optional<std::pair<timestamp, wall_clock::time_point>> origin_;
  /// There is more than one batch only if a barrier brought them before the first was due.
  replay_state held_;
  bool is_stopping_ = false;
  waiter waiter_;
};

/// A type with a name, so that dial_of can tell it in a plan.
struct replay_maker {
  std::shared_ptr<replay_dial> dial;

  std::unique_ptr<stage> operator()(const stage_context& context) const {
    dial->is_followed = true;
    return std::make_unique<replay_stage>(dial, context);
  }
};

}  // namespace

stage_plan plan_replay(const schema& columns, double speed) {
  const auto dial = std::make_shared<replay_dial>();
  dial->speed = speed;
  return {.outputs = {{"rows", columns, tie_source::inherited}},
          .make = replay_maker{dial},
          .reads = [](std::size_t, const std::vector<column_mask>& wanted) { return wanted[0]; },
          .description = fmt::format("replay at {}x the pace of event time", speed),
          .cost = 1,
          .definition = "replay",
          .take_over = carry_on,
          .identity = {stage_role::replay}};
}

std::shared_ptr<replay_dial> dial_of(const stage_plan& plan) {
  const auto* maker = plan.make.target<replay_maker>();
  return maker == nullptr ? nullptr : maker->dial;
}

}  // namespace cep
