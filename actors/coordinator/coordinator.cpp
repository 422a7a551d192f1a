#include "actors/coordinator/coordinator.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::vector<switch_point> switch_points(const wiring& actors, const snapshot& saved) {
  run_result sums;
  for (const graph_stage& each : actors.stages().stages()) {
    sums.add(each.name, each.inputs.empty(), saved_of(saved, each.name).report);
  }
  std::vector<switch_point> points;
  for (const owner_report& owner : sums.reports) {
    if (owner.is_source) points.push_back({owner.name, owner.report.rows_read});
  }
  return points;
}

run_error reload_during_loss() {
  return run_error(
      "the run is waiting for a lost node, and cannot reload\n"
      "  to go on without that node, stop the run and start it with the new topology");
}

std::map<stage_id, std::string> nodes_by_stage(const wiring& actors, const placement& threads) {
  std::map<stage_id, std::string> homes;
  for (const thread_plan& thread : threads) {
    for (const actor_id id : thread.actors) homes[actors.at(id).stage] = thread.node;
  }
  return homes;
}

/// A stage that is handed over at a reload holds something that cannot travel.
std::vector<diagnostic> stages_that_cannot_move(const reload_plan& changes, const deployment& old,
                                                const wiring& actors, const placement& threads) {
  const auto before = nodes_by_stage(*old.actors, old.threads);
  const auto after = nodes_by_stage(actors, threads);
  std::vector<diagnostic> problems;
  for (const stage_change& change : changes) {
    if (!is_handed_over(change) || !actors.stages().at(*change.after).plan.take_over) continue;
    if (before.at(*change.before) == after.at(*change.after)) continue;
    problems.push_back({in_quotes(change.name) + " holds a file, a socket or a clock, so a reload "
                                                 "cannot move it to another host",
                        {},
                        "leave it where it is, or restart the run"});
  }
  return problems;
}

/// Only a sink's own state says how long its file on a node was at a checkpoint. A new sink has
/// none, so going back would not cut off what it had added.
void refuse_appending_on_nodes(const reload_plan& changes, const wiring& actors,
                               const placement& threads, const std::set<std::string>& written,
                               std::vector<diagnostic>& problems) {
  const auto homes = nodes_by_stage(actors, threads);
  for (const stage_change& change : changes) {
    if (!change.after || change.keeps_state() || homes.at(*change.after).empty()) continue;
    const stage_plan& plan = actors.stages().at(*change.after).plan;
    for (const std::string& path : plan.files_written) {
      if (!plan.outputs.empty() || !written.contains(path)) continue;
      problems.push_back(
          {fmt::format("with checkpoints, the new sink {} on a node cannot add to {}, which "
                       "this run has written",
                       in_quotes(change.name), in_quotes(path)),
           {},
           "write to another file"});
    }
  }
}

}  // namespace

coordinator::turn::turn(coordinator& whole, bool for_recovery) : whole_(whole) {
  std::unique_lock lock(whole.mutex_);
  const auto is_refused = [&] { return whole.loss_ && !for_recovery; };
  whole.changed_.wait(lock, [&] { return !whole.is_taken_ || is_refused(); });
  if (!is_refused()) whole.is_taken_ = is_held_ = true;
}

coordinator::turn::~turn() {
  if (is_held_) whole_.change([&] { whole_.is_taken_ = false; });
}

coordinator::coordinator(run::warning_handler warn)
    : warn_(warn ? std::move(warn) : log_warning),
      own_(make_local_host(host_id::coordinator, taps_, *this)) {}

coordinator::~coordinator() {
  change([&] {
    closing_ = true;
    accepts_orders_ = false;
  });
  if (recovery_thread_.joinable()) recovery_thread_.join();
  if (nodes_.nodes) {
    nodes_.nodes->report_to(nullptr, nullptr);
    nodes_.nodes->disconnect();
  }
  change([&] { hosts_in_use_.reset(); });
  own_.reset();
}

void coordinator::start(deployment graph, const starting_point& from, node_setup nodes) {
  const turn taken(*this);
  use(std::move(nodes));
  try {
    launch(std::move(graph), from);
  } catch (const link_error& error) {
    change([&] { note_loss(error.what()); });
  }
}

void coordinator::use(node_setup nodes) {
  if (!nodes.nodes) return;
  nodes.nodes->report_to(this, &taps_);
  change([&] { nodes_ = std::move(nodes); });
  if (!recovery_thread_.joinable()) recovery_thread_ = std::thread([this] { mend_losses(); });
}

host_set coordinator::prepare(const deployment& graph, std::set<stage_id> unmade,
                              std::set<std::string> nodes) {
  nodes.merge(nodes_in(graph.threads));
  host_set hosts(own_, nodes_.nodes.get(), nodes);
  if (nodes_.nodes) own_->use(nodes_.nodes->links());
  next_id_ = generation_id{index_of(next_id_) + 1};
  hosts.prepare({next_id_, graph, {}, std::move(unmade), files_written_});
  return hosts;
}

void coordinator::launch(deployment graph, const starting_point& from) {
  change([&] {
    files_written_ = from.files_written;
    departed_ = from.departed;
    generation_.emplace(next_id_, graph);
  });
  std::set<stage_id> finished;
  for (const wired_actor& each : graph.actors->actors()) {
    const std::string& name = graph.actors->stages().at(each.stage).name;
    if (saved_of(from.saved, name).finished) finished.insert(each.stage);
  }
  const host_set hosts = prepare(graph, std::move(finished), {});
  change([&] { hosts_in_use_ = hosts; });
  begin(std::move(graph), hosts, {}, from.saved);
}

void coordinator::begin(deployment graph, const host_set& hosts, const reload_plan& changes,
                        const snapshot& saved) {
  change([&] {
    for (const graph_stage& each : graph.actors->stages().stages()) {
      files_written_.insert(each.plan.files_written.begin(), each.plan.files_written.end());
    }
  });
  hosts.load(changes, saved);
  if (nodes_.nodes) nodes_.nodes->follow_taps();
  // Actors may finish as soon as they start.
  std::optional<generation_state> old;
  change([&] { old = std::exchange(generation_, generation_state(next_id_, std::move(graph))); });
  try {
    hosts.start();
  } catch (...) {
    change([&] { generation_.swap(old); });
    throw;
  }
  change([&] {
    accepts_orders_ = true;
    if (stopping_) give({order_kind::stop});
    if (halted_ || !failures_.empty()) give({order_kind::halt});
  });
}

void coordinator::give(order given) const {
  if (accepts_orders_) hosts_in_use_->give(given);
}

void coordinator::stop() {
  change([&] {
    stopping_ = true;
    give({order_kind::stop});
  });
}

void coordinator::halt() {
  change([&] {
    halted_ = true;
    give({order_kind::halt});
  });
}

void coordinator::on_failure(const std::string& message, bool is_fault) {
  change([&] {
    failures_.push_back(message);
    broken_ = broken_ || is_fault;
    give({order_kind::halt});
  });
}

void coordinator::on_saved(generation_id generation, actor_id actor, saved_actor state) {
  change([&] {
    if (generation_->id() == generation) generation_->note_saved(actor, std::move(state));
  });
}

void coordinator::on_finished(generation_id generation, actor_id actor, saved_actor state) {
  change([&] {
    if (generation_->id() == generation) generation_->note_finished(actor, std::move(state));
  });
}

void coordinator::on_sinks_closed() {
  change([] {});
}

/// Nothing if the run fails, or loses a node, first.
std::optional<std::vector<saved_actor>> coordinator::send_barrier() {
  std::unique_lock lock(mutex_);
  const auto is_cut_off = [&] { return halted_ || !failures_.empty() || loss_; };
  give({order_kind::inject_barrier, barrier_id{barriers_++}});
  changed_.wait(lock, [&] { return is_cut_off() || generation_->all_saved(); });
  return is_cut_off() ? std::nullopt : std::optional(generation_->take_saved());
}

std::optional<saved_run> coordinator::save(save_mode mode) {
  const turn taken(*this);
  if (!taken) return std::nullopt;
  std::unique_lock lock(mutex_);
  // A sink that a reload has removed still holds rows from before this barrier.
  changed_.wait(lock, [&] { return !is_sound() || loss_ || !hosts_in_use_->is_closing_sinks(); });
  if (!is_sound() || loss_) return std::nullopt;
  if (mode == save_mode::last) give({order_kind::freeze_sources});
  saved_run whole{generation_->graph().actors, generation_->graph().threads, {}, departed_};
  lock.unlock();
  auto parts = send_barrier();
  if (!parts) return std::nullopt;
  for (const saved_actor& each : *parts) {
    if (!each.own.report.failure.empty()) return std::nullopt;
    whole.to_settle.insert(whole.to_settle.end(), each.to_settle.begin(), each.to_settle.end());
  }
  whole.saved = combine(*whole.actors, *std::move(parts));
  lock.lock();
  return is_sound() ? std::optional(std::move(whole)) : std::nullopt;
}

bool coordinator::has_ended() const {
  if (switching_ || loss_) return false;
  return (!accepts_orders_ || broken_ || generation_->all_finished()) &&
         !(hosts_in_use_ && hosts_in_use_->is_closing_sinks());
}

bool coordinator::wait_for(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(mutex_);
  if (timeout) return changed_.wait_for(lock, *timeout, [&] { return has_ended(); });
  changed_.wait(lock, [&] { return has_ended(); });
  return true;
}

run_result coordinator::result() const {
  const std::lock_guard lock(mutex_);
  run_result whole{.failures = failures_};
  generation_->add_reports(whole);
  for (const owner_report& gone : departed_.reports)
    whole.add(gone.name, gone.is_source, gone.report);
  return whole;
}

reload_report coordinator::plan(const wiring& actors, const placement& threads) const {
  std::unique_lock lock(mutex_);
  if (loss_) throw reload_during_loss();
  if (has_ended() || generation_->all_finished()) throw run_error("the run has ended");
  const deployment old = generation_->graph();
  const std::set<std::string> finished = generation_->finished_stages();
  const std::set<std::string> written = files_written_;
  lock.unlock();
  reload_plan changes = plan_reload(*old.actors, old.threads, actors, threads);
  std::vector<diagnostic> problems = stages_that_cannot_move(changes, old, actors, threads);
  if (old.options.checkpointed)
    refuse_appending_on_nodes(changes, actors, threads, written, problems);
  for (auto& why : starved_stages(changes, *old.actors, actors, finished)) {
    problems.push_back({std::move(why), {}, "give the source a new name to read it again"});
  }
  if (!problems.empty()) throw user_error(std::move(problems));
  std::vector<std::string> warnings = reload_warnings(changes, *old.actors, actors);
  return {.changes = std::move(changes), .warnings = std::move(warnings)};
}

reload_report coordinator::reload(deployment graph, node_setup nodes) {
  const turn taken(*this);
  if (!taken) throw reload_during_loss();
  reload_report report = plan(*graph.actors, graph.threads);
  std::set<stage_id> taken_over;
  for (stage_change& change : report.changes) {
    if (!is_handed_over(change)) continue;
    if (graph.options != generation_->graph().options &&
        !graph.actors->stages().at(*change.after).plan.take_over) {
      change.transfer = state_transfer::encoded;
    } else {
      taken_over.insert(*change.after);
    }
  }
  if (!nodes_.nodes) use({nodes.nodes, {}, {}, nodes.go_back});
  std::set<std::string> old_nodes;
  change([&] {
    old_nodes = hosts_in_use_->with_only(nodes_in(generation_->graph().threads)).nodes();
  });
  const host_set hosts = prepare(graph, std::move(taken_over), std::move(old_nodes));
  const std::set<std::string> staying = nodes_in(graph.threads);
  change([&] {
    switching_ = true;
    hosts_in_use_ = hosts;
  });
  try {
    switch_to(std::move(graph), hosts, report);
  } catch (const std::exception& thrown) {
    std::string cause;
    change([&] {
      if (dynamic_cast<const link_error*>(&thrown) != nullptr) note_loss(thrown.what());
      if (!loss_ && failures_.empty()) failures_.push_back(std::string("reload: ") + thrown.what());
      cause = loss_.value_or(thrown.what());
      switching_ = false;
    });
    throw run_error(cause);
  }
  use(std::move(nodes));
  change([&] {
    hosts_in_use_ = hosts.with_only(staying);
    switching_ = false;
    ++reloads_;
  });
  if (nodes_.nodes) nodes_.nodes->keep_only(staying);
  return report;
}

void coordinator::switch_to(deployment graph, const host_set& hosts, reload_report& report) {
  hosts.stop_at_barrier(report.changes);
  auto parts = send_barrier();
  if (!parts) throw run_error("the run was interrupted before the switch");
  const std::shared_ptr<const wiring> before = actors();
  snapshot saved = combine(*before, *std::move(parts));
  report.switched_at = switch_points(*before, saved);
  change([&] {
    accepts_orders_ = false;
    // What the stages that end here have counted still belongs in the closing summary.
    for (const stage_change& each : report.changes) {
      if (!each.before || each.keeps_state()) continue;
      const graph_stage& gone = before->stages().at(*each.before);
      departed_.add(gone.name, gone.inputs.empty(), saved_of(saved, gone.name).report);
    }
  });
  const migrated_state moved = migrate(std::move(saved), report.changes, *before, *graph.actors);
  report.warnings.insert(report.warnings.end(), moved.warnings.begin(), moved.warnings.end());
  begin(std::move(graph), hosts, report.changes, moved.saved);
}

std::shared_ptr<const wiring> coordinator::actors() const {
  const std::lock_guard lock(mutex_);
  return generation_->graph().actors;
}

std::optional<double> coordinator::progress() const {
  const std::lock_guard lock(mutex_);
  return accepts_orders_ ? hosts_in_use_->progress() : std::nullopt;
}

run_status coordinator::status() {
  std::unique_lock lock(mutex_);
  // A switch is short once the barrier has passed, and its new actors have nothing to say before.
  changed_.wait(lock, [&] { return accepts_orders_ || !switching_; });
  const std::optional<host_set> hosts = hosts_in_use_;
  lock.unlock();
  const std::vector<host_status> answers = hosts ? hosts->status() : std::vector<host_status>();
  lock.lock();
  for (const host_status& answer : answers) generation_->note_status(answer);
  run_status now{generation_->graph().actors, generation_->status(), reloads_, loss_};
  for (actor_status& each : now.states) {
    if (loss_) each.doing = activity::awaiting_outside;
  }
  return now;
}

tap_handle coordinator::tap(const std::string& stream_name, tap_handler handler) {
  const auto now = actors();
  if (now->stages().find_stream(stream_name) == nullptr) {
    throw user_error("there is no stream " + in_quotes(stream_name), {},
                     suggest(stream_name, now->stages().stream_names()));
  }
  tap_handle added = taps_.add(stream_name, std::move(handler));
  std::shared_ptr<node_pool> nodes;
  change([&] { nodes = nodes_.nodes; });
  if (nodes) nodes->follow_taps();
  return added;
}

}  // namespace cep
