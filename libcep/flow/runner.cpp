#include "libcep/flow/runner.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/saving/entry_block.hpp"
#include "libcep/flow/self_ordering_stage.hpp"
#include "libcep/flow/sink_role.hpp"
#include "libcep/flow/unstored_barrier.hpp"

namespace cep {
namespace {

/// Stands in for a sink that was given up, so that the run can drain and say what was left.
class abandoned_sink final : public stage {
 public:
  abandoned_sink(stage_report earlier, std::uint64_t rows, bool is_checkpointed)
      : earlier_(std::move(earlier)), rows_(rows), is_checkpointed_(is_checkpointed) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& /*out*/) override {
    rows_ += rows.size();
  }

  std::uint64_t abandon_output() override { return rows_; }

  stage_report report() const override {
    stage_report now = earlier_;
    now.rows_dropped = is_checkpointed_ ? 0 : rows_;
    now.failure = counted(rows_, "row") +
                  " left undelivered: the run had to end, and the destination was not keeping up";
    return now;
  }

 private:
  stage_report earlier_;
  std::uint64_t rows_;
  bool is_checkpointed_;
};

/// A resume looks into the entries of a source's stages, and a sink has files of its own.
bool may_use_logs(const graph_stage& described) {
  const stage_role role = described.plan.identity.role;
  return !described.inputs.empty() && !is_sink(described.plan) && role != stage_role::watermarker &&
         role != stage_role::replay;
}

}  // namespace

stage_context context_for(const wiring& actors, actor_id self, stage_context services) {
  services.name = actors.at(self).name;
  services.instance = actors.at(self).instance;
  services.instances = actors.stage_of(self).instances;
  services.wanted = actors.wanted(actors.at(self).stage);
  services.deferrable = actors.deferrable(actors.at(self).stage);
  return services;
}

runner::runner(const wiring& actors, actor_id self, const engine_options& options,
               runner_host& host, std::unique_ptr<stage> made, const snapshot& saved)
    : id_(self),
      self_(actors.at(self)),
      sources_(actors.sources_of(self_.stage)),
      described_(actors.stage_of(self)),
      options_(options),
      host_(host),
      is_source_(described_.inputs.empty()),
      inbox_(actors, self, options_, host, saved_of(saved, described_.name)),
      outbox_(actors, self, options_, host, saved) {
  const saved_stage& own = saved_of(saved, described_.name);
  if (own.finished) {
    if (self_.instance == 0) report_ = own.report;
    outbox_.send_end(start_of_time);
    phase_ = phase::flushing;
    return;
  }
  stage_ = std::move(made);
  CEP_ASSERT(stage_ != nullptr);
  interleaved_ = dynamic_cast<interleaved_stage*>(stage_.get());
  orders_itself_ = dynamic_cast<self_ordering_stage*>(stage_.get()) != nullptr;
  if (const auto least = host.least_logged_bytes(); least && may_use_logs(described_)) {
    saver_.emplace(actors, self, *least);
  }
  load(own);
}

void runner::load(const saved_stage& saved) {
  frontier_ = {saved.time};
  const auto load_entry = [this](std::string_view bytes) {
    decoder in(bytes);
    stage_->load(in);
    decoder::expect(in.at_end());
  };
  for (const bool keyed : {false, true}) {
    for (const state_entry& entry : saved.entries) {
      if (entry.key.has_value() != keyed) continue;
      if (keyed && owner_of(*entry.key, described_.instances) != self_.instance) continue;
      load_entry(entry.bytes);
    }
    for (const state_log& log : saved.logs) {
      if (log.scope.is_shared != keyed)
        load_log(log, self_.instance, described_.instances, load_entry);
    }
  }
}

saved_actor runner::save() {
  saved_actor saved{{.time = frontier_.time, .report = report(), .finished = !stage_}};
  outbox_.save(saved);
  if (!stage_) return saved;
  const bool is_operator = !is_source_ && !is_sink(described_.plan);
  if (is_operator && !last_barrier_ && passed_ >= first_unstored_barrier) return saved;
  inbox_.save(saved.own);
  if (last_barrier_ && !last_barrier_->saves_stage) return saved;
  if (saver_ && !last_barrier_) {
    saver_->save(*stage_, passed_.value(), saved);
    return saved;
  }
  state_writer writer;
  stage_->save(writer);
  saved.own.entries = writer.finish();
  saved.to_settle = writer.to_settle();
  return saved;
}

void runner::note_call() {
  if (saver_) saver_->note_call();
}

std::optional<std::string> runner::next_block(std::size_t log) {
  std::optional<std::string> block;
  guarded([&] {
    if (!saver_) return;
    block = saver_->next_block(log);
    if (stage_ || saver_->is_writing()) return;
    saver_.reset();
    ended_stage_.reset();
  });
  return block;
}

stage_report runner::report() const {
  if (!stage_) return report_;
  stage_report current = stage_->report();
  if (const std::uint64_t behind = inbox_.rows_behind(); behind > 0) {
    current.rows_late += behind;
    current.notes.push_back(std::to_string(behind) + " rows were left out as late by " +
                            self_.name + ", whose time had passed them before a reload");
  }
  return current;
}

std::vector<rule_matches> runner::matches() const {
  const auto* counter = dynamic_cast<const rule_counter*>(stage_.get());
  return counter == nullptr ? matches_ : counter->matches();
}

actor_status runner::status() const {
  actor_status status{.name = self_.name,
                      .doing = activity::awaiting_input,
                      .rows_out = outbox_.rows_emitted(),
                      .state_bytes = state_bytes(),
                      .input_time = frontier_.time,
                      .output_time = outbox_.highest_frontier(),
                      .report = report(),
                      .matches = matches()};
  inbox_.describe(status);
  const pending_work work = stage_ ? stage_->pending() : pending_work::none;
  if (phase_ == phase::finished) {
    status.doing = activity::finished;
  } else if (outbox_.backed_up()) {
    status.doing = activity::awaiting_output;
  } else if (paused()) {
    status.doing = activity::paused;
  } else if (work != pending_work::none) {
    status.doing = work == pending_work::ready ? activity::working : activity::awaiting_outside;
  }
  return status;
}

/// What the stage emitted before it threw still goes out, with a halt behind it.
template <class Action>
void runner::guarded(Action action) {
  std::string reason;
  try {
    return action();
  } catch (const std::exception& thrown) {
    reason = host_.explain(thrown);
  } catch (...) {
    reason = "threw something that is not a std::exception";
  }
  host_.on_failed(reason);
  saver_.reset();
  // Only the blocks of a stage that has ended can fail after its end.
  if (!stage_) return;
  outbox_.send_halt();
  try {
    retire();
  } catch (...) {
    // A stage that has failed once need not be able to report.
    stage_.reset();
  }
  report_.failure.clear();
}

void runner::retire() {
  phase_ = phase::flushing;
  taken_ = {};
  hold_sources(false);
  report_ = report();
  matches_ = matches();
  if (saver_ && !saver_->is_writing()) saver_.reset();
  if (saver_ && stage_) ended_stage_ = std::move(stage_);
  stage_.reset();
}

void runner::receive(flow_message message) {
  if (auto* arrived = std::get_if<delivery>(&message)) {
    inbox_.receive(std::move(*arrived));
  } else if (const auto* granted = std::get_if<credit>(&message)) {
    outbox_.receive(*granted);
  } else if (const auto* cancelled = std::get_if<cancellation>(&message)) {
    outbox_.receive(*cancelled);
    const bool is_unwanted = outbox_.unwanted() && !is_sink(described_.plan);
    if (stage_ && phase_ != phase::parked && is_unwanted) guarded([&] { retire(); });
  } else if (const auto& vote = std::get<pace_vote>(message); vote.vote >= pace::held) {
    CEP_ASSERT(is_source_ && (vote.vote == pace::held || holders_ > 0));
    vote.vote == pace::held ? ++holders_ : --holders_;
  } else {
    votes_[vote.voter] = vote.vote;
  }
}

bool runner::step() {
  if (phase_ == phase::finished) return false;
  if (phase_ == phase::flushing) inbox_.cancel();
  // While output waits for credit no input is taken, so a slow sink slows the sources.
  if (!outbox_.flush() || phase_ == phase::parked) return false;
  if (phase_ == phase::flushing) {
    CEP_ASSERT(!stage_ && !holds_sources_);
    phase_ = phase::finished;
    host_.on_finished(save());
    return false;
  }
  bool worked = true;
  guarded([&] { worked = work(); });
  if (!worked) return false;
  is_stalled_ = false;
  outbox_.flush();
  return true;
}

pending_work runner::pending() const {
  const pending_work asked = stage_->pending();
  const bool hurried = (last_barrier_ || injected_) && described_.plan.take_over && !is_source_ &&
                       phase_ == phase::running;
  return hurried && asked == pending_work::blocked ? pending_work::none : asked;
}

bool runner::work() {
  const pending_work due = pending();
  if (due == pending_work::blocked || (phase_ == phase::running && paused())) return false;
  // Once the run has failed, the checkpoint may never take the rest.
  if (saver_ && saver_->is_backed_up() && !is_halted_) return false;
  if (due == pending_work::ready) {
    note_call();
    stage_->resume(outbox_);
  } else if (phase_ != phase::running) {
    phase_ == phase::ending ? outbox_.send_end(last_) : outbox_.send_halt();
    retire();
    return true;
  } else if (!feed()) {
    return false;
  }
  if (stage_->state_bytes() > options_.max_state_bytes) {
    throw run_error("its state is over " + std::to_string(options_.max_state_bytes) +
                    " bytes; engine.max_state_bytes sets the limit");
  }
  // The frontier rides on the rows that this step emitted, where it can.
  const auto settled = [&] {
    return stage_->pending() == pending_work::none && !stage_->satisfied();
  };
  if (phase_ == phase::running && next_run_ == taken_.runs.size()) {
    if (!is_source_ && settled()) announce_time();
    if (is_source_ || settled()) outbox_.advance(*stage_, frontier_);
  }
  return true;
}

/// Gives an idle stage the next thing that is due, if anything is.
bool runner::feed() {
  const bool blocked = stage_->pending() == pending_work::blocked;
  hold_sources(blocked);
  if (is_source_ || stage_->satisfied()) {
    inbox_.cancel();
  } else if (deliver_rows() || (!blocked && announce_time())) {
    return true;
  } else if (const auto barrier =
                 blocked && inbox_.closed() ? injected_ : inbox_.aligned_barrier()) {
    if (last_barrier_ && last_barrier_->releases) {
      inbox_.release(*std::exchange(last_barrier_->releases, std::nullopt));
    } else {
      pass_barrier(*barrier);
      inbox_.pass_barrier();
    }
    return true;
  } else if (blocked || !inbox_.closed()) {
    inbox_.starve();
    return false;
  } else if (inbox_.halted()) {
    phase_ = phase::halting;
    stage_->on_halt();
    return true;
  } else {
    outbox_.advance(*stage_, frontier_);
    // Event time begins at a watermarker. The times of its input are those of arrival.
    if (described_.plan.identity.role != stage_role::watermarker) last_ = inbox_.last();
  }
  phase_ = phase::ending;
  stage_->on_end(last_, outbox_);
  return true;
}

bool runner::deliver_rows() {
  if (next_run_ == taken_.runs.size()) {
    if (!inbox_.take(taken_, !orders_itself_)) return false;
    next_run_ = 0;
    delivered_.assign(taken_.inputs.size(), 0);
    if (inbox_.released()) {
      const batch& last = taken_.inputs[taken_.runs.back().source];
      frontier_ = std::max(frontier_, position{last.times()[last.rows().back()]});
    }
  }
  note_call();
  if (interleaved_ != nullptr) {
    next_run_ = taken_.runs.size();
    interleaved_->on_batches(taken_.inputs, taken_.runs, outbox_);
  }
  while (next_run_ < taken_.runs.size()) {
    const auto [input, count] = taken_.runs[next_run_++];
    stage_->on_batch(input, taken_.inputs[input].slice(delivered_[input], count), outbox_);
    delivered_[input] += count;
    if (stage_->pending() != pending_work::none || stage_->satisfied()) break;
  }
  if (next_run_ == taken_.runs.size()) taken_.inputs.clear();
  return true;
}

bool runner::announce_time() {
  const position frontier = inbox_.frontier();
  if (frontier <= frontier_) return false;
  frontier_ = frontier;
  note_call();
  stage_->on_time(frontier, outbox_);
  return true;
}

void runner::pass_barrier(barrier_id id) {
  CEP_ASSERT(phase_ == phase::running);
  CEP_ASSERT(!passed_ || *passed_ < id);
  CEP_ASSERT(next_run_ == taken_.runs.size());
  if (is_source_ || stage_->pending() == pending_work::none) outbox_.advance(*stage_, frontier_);
  passed_ = id;
  injected_.reset();
  host_.on_saved(id, save());
  outbox_.send_barrier(id);
  if (last_barrier_) phase_ = phase::parked;
}

void runner::note_commit(barrier_id id) {
  if (!stage_ || passed_ != id) return;
  guarded([&] {
    if (saver_) saver_->note_commit();
    stage_->on_committed();
  });
}

void runner::inject_barrier(barrier_id id) {
  if (passed_ != id) injected_ = id;
  if (is_source_ && phase_ == phase::running) guarded([&] { pass_barrier(id); });
}

void runner::stop() {
  note_call();
  if (stage_) guarded([&] { stage_->on_stop(); });
}

void runner::halt() {
  is_halted_ = true;
  last_barrier_.reset();
  injected_.reset();
  if (phase_ == phase::parked) phase_ = phase::running;
  // A replay's rows are for the run that resumes. Let go now, they would be written twice.
  const bool keeps_rows =
      options_.checkpointed && described_.plan.take_over && !is_sink(described_.plan);
  if (!stage_ || !(is_source_ || keeps_rows)) return stop();
  guarded([&] {
    stage_->on_halt();
    retire();
    outbox_.send_halt();
  });
}

void runner::abandon_output() {
  if (!stage_ || !is_sink(described_.plan) || phase_ == phase::parked) return;
  // It has been told of the end, and has nothing left to do.
  if (phase_ != phase::running && stage_->pending() == pending_work::none) return;
  guarded([&] {
    const std::uint64_t held = stage_->abandon_output();
    stage_ = std::make_unique<abandoned_sink>(stage_->report(), held, options_.checkpointed);
    interleaved_ = nullptr;
  });
}

void runner::abandon_output_if_stalled() {
  if (!stage_ || !is_sink(described_.plan)) return;
  const bool is_blocked = stage_->pending() == pending_work::blocked;
  if (std::exchange(is_stalled_, is_blocked) && is_blocked) abandon_output();
}

bool runner::paused() const {
  const auto voted = [&](pace wanted) {
    return std::any_of(votes_.begin(), votes_.end(),
                       [&](const auto& each) { return each.second == wanted; });
  };
  return held_ || holders_ > 0 ||
         (described_.plan.may_pause && voted(pace::ahead) && !voted(pace::awaited));
}

/// Without this, each barrier would bring a blocked stage another pipeline full of rows.
void runner::hold_sources(bool held) {
  if (std::exchange(holds_sources_, held) == held) return;
  for (const actor_id source : sources_) {
    host_.post(source, pace_vote{id_, held ? pace::held : pace::released});
  }
}

}  // namespace cep
