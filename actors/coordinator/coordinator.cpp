// How generations follow each other, and how a run ends. An event only records what has happened,
// or goes on from a step; `advance` then begins whatever has become possible.

#include "actors/coordinator/coordinator.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace cep {
namespace {

using namespace std::chrono_literals;

struct shutdown_step {
  /// Since the run was told to shut down.
  duration at;
  order_kind given;
};

/// A sink that has stalled is given up first, since it holds back the rows of the others. What is
/// left of ten seconds is for the actors to finish, and for the program to say so.
constexpr std::array<shutdown_step, 8> shutdown_schedule{{
    {6000ms, order_kind::abandon_stalled_sinks},
    {6500ms, order_kind::abandon_stalled_sinks},
    {7000ms, order_kind::abandon_stalled_sinks},
    {7500ms, order_kind::abandon_stalled_sinks},
    {8000ms, order_kind::abandon_sinks},
    {8600ms, order_kind::halt},
    {8800ms, order_kind::abandon_stalled_sinks},
    {9000ms, order_kind::abandon_sinks},
}};
/// The last step is taken again until the run ends, since a generation that was loading missed it.
constexpr duration shutdown_repeat = 200ms;

}  // namespace

std::vector<run_command> coordinator::handle(run_event event) {
  CEP_ASSERT(generation_.has_value() != std::holds_alternative<events::start>(event));
  if (!has_ended() || std::holds_alternative<events::reload>(event) ||
      std::holds_alternative<events::status_heard>(event)) {
    std::visit([this](auto& each) { on(std::move(each)); }, event);
  }
  while (advance()) continue;
  check_invariants();
  return std::exchange(commands_, {});
}

/// False if nothing can be begun.
bool coordinator::advance() {
  if (loss_ || !goes_on() || has_ended()) refuse_queued_reloads();
  if (phase_ == phase::awaiting_store && !attempt_) {
    begin_step(phase::going_back, commands::go_back{generation_->graph()});
  }
  // A draft looks at the run's files, which any step may change.
  if (phase_ > phase::switching || store_ == store_phase::drafting) return false;
  if (loss_) {
    if (links_ != link_phase::disconnected) return false;
    begin_recovery();
  } else if (phase_ == phase::saving &&
             course_ >= (takes_checkpoints() ? course::drain : course::halt)) {
    phase_ = phase::running;
    conclude_checkpoint();
  } else if (phase_ == phase::switching && course_ == course::halt) {
    interrupt_reload("the run was interrupted before the switch");
  } else if (phase_ != phase::running) {
    if (!generation_->all_saved()) return false;
    phase_ == phase::saving ? draft_checkpoint() : switch_generations();
  } else if (!queued_reloads_.empty()) {
    begin_reload();
  } else if (may_begin_checkpoint()) {
    begin_checkpoint();
  } else if (!generation_->all_finished() || !closing_hosts_.empty() || attempt_) {
    return false;
  } else if (goes_on() && takes_checkpoints()) {
    change_course(course::suspend);
  } else {
    end();
  }
  return true;
}

void coordinator::check_invariants() const {
  if (has_ended()) return CEP_ASSERT(!next_ && queued_reloads_.empty() && held_answers_.empty());
  CEP_ASSERT(next_.has_value() == (phase_ >= phase::switching && phase_ <= phase::starting &&
                                   phase_ != phase::abandoning));
  CEP_ASSERT(is_reloading() || (phase_ != phase::arming && phase_ != phase::switching));
  CEP_ASSERT(previous_.has_value() == (phase_ == phase::starting));
  CEP_ASSERT(attempt_.has_value() == (phase_ == phase::saving || store_ != store_phase::idle));
  CEP_ASSERT(phase_ != phase::saving || store_ == store_phase::idle);
  CEP_ASSERT(store_ != store_phase::drafting || phase_ == phase::running);
  CEP_ASSERT(loss_ || (links_ == link_phase::whole && phase_ != phase::idle));
  CEP_ASSERT(failures_.empty() || course_ == course::halt);
  CEP_ASSERT(takes_checkpoints() || held_answers_.empty());
  CEP_ASSERT(queued_reloads_.empty() || (goes_on() && !loss_));
  CEP_ASSERT(!attempt_ || !attempt_->is_last || !goes_on());
  CEP_ASSERT(!is_saved_ || course_ == course::halt);
}

bool coordinator::has_live_actors() const {
  if (phase_ == phase::preparing) return is_reloading();
  return phase_ >= phase::running && phase_ <= phase::arming;
}

bool coordinator::is_between_generations() const {
  return is_reloading() && (phase_ == phase::loading || phase_ == phase::starting);
}

/// Those whose loss the run would not survive.
std::set<std::string> coordinator::nodes_in_use() const {
  std::set<std::string> nodes = closing_hosts_;
  nodes.erase("");
  nodes.merge(nodes_in(generation_->graph().threads));
  if (previous_) nodes.merge(nodes_in(previous_->graph().threads));
  if (next_ && phase_ != phase::preparing) nodes.merge(nodes_in(next_->graph.threads));
  return nodes;
}

void coordinator::begin_step(phase next, run_command step) {
  phase_ = next;
  commands_.push_back(std::move(step));
}

void coordinator::give(order given) {
  if (has_live_actors()) commands_.emplace_back(commands::give_order{given});
}

barrier_id coordinator::inject_barrier() {
  const barrier_id barrier{barriers_++};
  give({order_kind::inject_barrier, barrier});
  return barrier;
}

void coordinator::on(events::start event) {
  launch(std::move(event.graph), std::move(event.from), event.request);
}

void coordinator::launch(deployment graph, starting_point from, std::optional<request_id> request) {
  files_written_ = std::move(from.files_written);
  departed_ = std::move(from.departed);
  // A feed sink waits for a checkpoint to hold the series by which it names its rows.
  is_checkpoint_due_ =
      from.was_migrated ||
      std::ranges::any_of(graph.actors->stages().stages(), [](const graph_stage& each) {
        return each.plan.identity.role == stage_role::sink;
      });
  generation_.emplace(generation_id{generations_++}, graph);
  std::set<stage_id> finished;
  for (const wired_actor& each : graph.actors->actors()) {
    const std::string& name = graph.actors->stages().at(each.stage).name;
    if (saved_of(from.saved, name).finished) finished.insert(each.stage);
  }
  next_ = {.graph = std::move(graph), .request = request, .saved = std::move(from.saved)};
  prepare(std::move(finished));
}

void coordinator::prepare(std::set<stage_id> unmade) {
  next_->id = generation_id{generations_++};
  std::set<std::string> nodes = nodes_in_use();
  nodes.merge(nodes_in(next_->graph.threads));
  begin_step(phase::preparing, commands::prepare_generation{
                                   {next_->id, next_->graph, {}, std::move(unmade), files_written_},
                                   std::move(nodes)});
}

void coordinator::on(events::step_done /*event*/) {
  if (links_ != link_phase::whole) {
    return on(events::step_failed{std::make_exception_ptr(link_error(*loss_)), *loss_, true});
  }
  switch (phase_) {
    case phase::preparing:
      if (is_reloading()) return arm_switch();
      return begin_step(phase::loading, commands::load_generation{{}, std::move(next_->saved)});
    case phase::abandoning: phase_ = phase::running; return;
    case phase::arming:
      phase_ = phase::switching;
      if (course_ != course::halt) inject_barrier();
      return;
    case phase::loading: return start_generation();
    case phase::starting: return conclude_start();
    case phase::cutting:
      if (gives_up_recovery()) return;
      return begin_step(phase::awaiting_nodes, commands::await_nodes{generation_->graph(), *loss_});
    case phase::closing: return end();
    default: CEP_UNREACHABLE();
  }
}

void coordinator::start_generation() {
  for (const graph_stage& each : next_->graph.actors->stages().stages()) {
    files_written_.insert(each.plan.files_written.begin(), each.plan.files_written.end());
  }
  // Actors may finish as soon as they start.
  previous_ = std::exchange(generation_, generation_state(next_->id, next_->graph));
  begin_step(phase::starting, commands::start_generation{next_->graph});
}

void coordinator::conclude_start() {
  phase_ = phase::running;
  previous_.reset();
  loss_.reset();
  if (course_ == course::drain) give({order_kind::stop});
  if (course_ == course::halt) give({order_kind::halt});
  if (is_reloading()) {
    conclude_reload();
  } else if (next_->request) {
    commands_.emplace_back(commands::answer{*next_->request});
  }
  next_.reset();
  schedule_checkpoint();
}

void coordinator::on(const events::step_failed& event) {
  CEP_ASSERT(phase_ > phase::switching && phase_ != phase::awaiting_store);
  if (phase_ == phase::closing) return end();
  const bool is_start = next_ && next_->request && !is_reloading();
  if (is_reloading() && phase_ == phase::preparing) {
    // Nothing has changed. If a node that the run needs has gone, its link says so too.
    give_up_succession(event.thrown);
    phase_ = phase::running;
  } else if (event.is_loss || links_ != link_phase::whole) {
    if (event.is_loss) note_loss(event.reason);
    give_up_succession(is_start ? nullptr : std::make_exception_ptr(run_error(*loss_)));
    phase_ = phase::idle;
  } else if (phase_ == phase::arming) {
    interrupt_reload(event.reason);
  } else {
    const std::string failure = (is_reloading() ? "reload: " : "") + event.reason;
    // A mistake of the user's would say that nothing has changed.
    give_up_succession(is_start ? event.thrown : std::make_exception_ptr(run_error(event.reason)));
    close(failure);
  }
}

void coordinator::give_up_succession(const std::exception_ptr& refusal) {
  if (next_ && next_->request) commands_.emplace_back(commands::answer{*next_->request, refusal});
  if (previous_) generation_ = std::exchange(previous_, std::nullopt);
  next_.reset();
}

void coordinator::on(events::actor_saved event) {
  if (event.generation != generation_->id()) return;
  generation_->note_saved(event.actor, std::move(event.state));
}

void coordinator::on(events::actor_finished event) {
  if (event.generation != generation_->id()) return;
  // Until a checkpoint holds the table, a recovery has only its input, which may be edited.
  if (takes_checkpoints() && completes_a_table(event.actor)) is_checkpoint_due_ = true;
  generation_->note_finished(event.actor, std::move(event.state));
}

void coordinator::on(events::actor_failed event) {
  fail(std::move(event.message));
  // The other actors may never finish.
  if (event.is_fault) end();
}

void coordinator::on(events::sinks_closing event) {
  // Sinks that are being cut short would name nodes that a recovery does not wait for.
  if (phase_ < phase::cutting) closing_hosts_ = std::move(event.hosts);
}

void coordinator::on(const events::status_heard& event) { generation_->note_status(event.status); }

void coordinator::on(events::timer_expired event) {
  switch (event.timer) {
    case timer_kind::checkpoint: is_checkpoint_due_ = true; return;
    case timer_kind::reload_answer: return release_answers();
    case timer_kind::loss_naming: return disconnect();
    case timer_kind::shutdown: return press_shutdown();
  }
}

/// Sources that are frozen for a last checkpoint cannot drain.
void coordinator::on(events::stop /*event*/) {
  change_course(course_ == course::suspend ? course::halt : course::drain);
}

void coordinator::on(events::halt /*event*/) { change_course(course::halt); }

void coordinator::on(events::shut_down /*event*/) {
  change_course(takes_checkpoints() ? course::suspend : course::drain);
  if (shutdown_steps_) return;
  shutdown_steps_ = 0;
  commands_.emplace_back(commands::set_timer{timer_kind::shutdown, shutdown_schedule.front().at});
}

void coordinator::change_course(course next) {
  if (next <= course_) return;
  course_ = next;
  if (next == course::drain) give({order_kind::stop});
  if (next == course::halt) give({order_kind::halt});
}

void coordinator::fail(std::string message) {
  failures_.push_back(std::move(message));
  change_course(course::halt);
}

void coordinator::press_shutdown() {
  const std::size_t taken = std::min(shutdown_steps_.value()++, shutdown_schedule.size() - 1);
  const auto [at, given] = shutdown_schedule.at(taken);
  // A sink that has been given up cannot be handed over.
  if (phase_ == phase::arming || phase_ == phase::switching) change_course(course::halt);
  if (course_ == course::suspend && given != order_kind::abandon_stalled_sinks) {
    change_course(course::halt);
  } else if (given != order_kind::halt) {
    give({given});
  } else if (course_ == course::drain && !generation_->all_finished()) {
    fail("the run could not drain in time, so rows that it had read are missing from its results");
  }
  const bool is_last = taken + 1 == shutdown_schedule.size();
  commands_.emplace_back(commands::set_timer{
      timer_kind::shutdown, is_last ? shutdown_repeat : shutdown_schedule[taken + 1].at - at});
}

void coordinator::end() {
  if (next_) give_up_succession(std::make_exception_ptr(run_error(failures_.at(0))));
  release_answers();
  loss_.reset();
  phase_ = phase::ended;
}

run_result coordinator::result() const {
  run_result whole{.failures = failures_};
  generation_->add_reports(whole);
  for (const owner_report& gone : departed_.reports) {
    whole.add(gone.name, gone.is_source, gone.report);
  }
  return whole;
}

}  // namespace cep
