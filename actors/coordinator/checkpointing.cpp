// When the coordinator takes a checkpoint: a barrier, a draft, the wait for the sinks, and the
// commit. The last two go on beside reloads, so that a slow sink delays none.
//
// A run without checkpoints takes a *delivery check* in their place, if a source has to tell its
// peer how far it has come: only the barrier and the wait.

#include <algorithm>
#include <chrono>
#include <utility>

#include "actors/connectors/delivery_check.hpp"
#include "actors/coordinator/coordinator.hpp"
#include "libcep/flow/unstored_barrier.hpp"

namespace cep {

bool coordinator::checks_delivery() const {
  const auto& stages = generation_->actors().stages().stages();
  return !takes_checkpoints() && std::any_of(stages.begin(), stages.end(), [](const auto& each) {
    return awaits_delivery(each.plan);
  });
}

void coordinator::schedule_checkpoint() {
  constexpr std::chrono::seconds between_delivery_checks{1};
  if (!goes_on() || !(takes_checkpoints() || checks_delivery())) return;
  const duration every = generation_->graph().checkpoint_every.value_or(between_delivery_checks);
  commands_.emplace_back(commands::set_timer{timer_kind::checkpoint, every});
}

bool coordinator::completes_a_table(actor_id actor) const {
  const wiring& actors = generation_->actors();
  return std::ranges::any_of(actors.at(actor).outgoing, [&](channel_id each) {
    return actors.at(each).input == 0 &&
           actors.stage_of(actors.at(each).to).plan.identity.role == stage_role::table_join;
  });
}

/// A sink that a reload has removed still holds rows from before the barrier.
bool coordinator::may_begin_checkpoint() const {
  if (attempt_ || !closing_hosts_.empty()) return false;
  if (goes_on()) return is_checkpoint_due_ && (takes_checkpoints() || checks_delivery());
  if (takes_checkpoints()) return course_ == course::suspend;
  return course_ == course::drain && !has_checked_for_drain_ && checks_delivery();
}

void coordinator::begin_checkpoint() {
  const bool is_last = course_ == course::suspend;
  if (is_last) give({order_kind::freeze_sources});
  is_checkpoint_due_ = false;
  phase_ = phase::saving;
  if (!takes_checkpoints()) barriers_ |= static_cast<std::uint64_t>(first_unstored_barrier);
  has_checked_for_drain_ = course_ == course::drain;
  attempt_ = {generation_->id(), inject_barrier(), is_last, has_checked_for_drain_};
}

void coordinator::draft_checkpoint() {
  phase_ = phase::running;
  std::vector<saved_actor> parts = generation_->take_saved();
  saved_run whole{generation_->graph(), {}, departed_};
  for (const saved_actor& each : parts) {
    if (!each.own.report.failure.empty()) return conclude_checkpoint();
    whole.to_settle.insert(whole.to_settle.end(), each.to_settle.begin(), each.to_settle.end());
  }
  if (!takes_checkpoints()) {
    store_ = store_phase::committing;
    commands_.emplace_back(commands::settle_checkpoint{std::move(whole.to_settle)});
    return;
  }
  whole.saved = combine(generation_->actors(), std::move(parts));
  store_ = store_phase::drafting;
  commands_.emplace_back(commands::draft_checkpoint{std::move(whole)});
}

void coordinator::on(events::store_done /*event*/) {
  CEP_ASSERT(store_ != store_phase::idle);
  const bool is_current = !loss_ && has_live_actors() && attempt_->generation == generation_->id();
  if (store_ == store_phase::committing) {
    is_saved_ = attempt_->is_last;
    if (is_current) give({order_kind::note_commit, attempt_->barrier});
    if (is_current) release_answers();
    conclude_checkpoint();
  } else if (!is_current) {
    conclude_checkpoint();
  } else if (store_ == store_phase::drafting) {
    store_ = store_phase::settling;
    commands_.emplace_back(commands::settle_checkpoint{});
  } else {
    store_ = store_phase::committing;
    commands_.emplace_back(commands::commit_checkpoint{});
  }
}

void coordinator::on(const events::store_failed& event) {
  CEP_ASSERT(store_ != store_phase::idle);
  if (!event.reason.empty()) fail((takes_checkpoints() ? "checkpoint: " : "") + event.reason);
  conclude_checkpoint();
}

/// Whether or not it was committed.
void coordinator::conclude_checkpoint() {
  if (attempt_.value().is_last) change_course(course::halt);
  if (attempt_->ends_sources && course_ == course::drain) give({order_kind::stop});
  attempt_.reset();
  store_ = store_phase::idle;
  schedule_checkpoint();
}

}  // namespace cep
