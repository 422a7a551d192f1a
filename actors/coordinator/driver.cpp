#include "actors/coordinator/driver.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/coordinator/checkpoints/checkpoint_store.hpp"
#include "actors/coordinator/memory_watch.hpp"

namespace cep {
namespace {

/// The event for the exception that is being handled, which ended a command in place of `Done`.
template <class Done>
run_event failure_in_place_of() {
  events::step_failed failure{std::current_exception()};
  bool is_reported_elsewhere = false;
  try {
    throw;
  } catch (const user_error& mistake) {
    failure.reason = mistake.problems().front().message;
  } catch (const link_error& loss) {
    failure.reason = loss.what();
    is_reported_elsewhere = failure.is_loss = true;
  } catch (const undelivered&) {
    is_reported_elsewhere = true;
  } catch (const std::exception& thrown) {
    failure.reason = reason_of(thrown);
  } catch (...) {
    failure.reason = "a stage threw something that is not a std::exception";
  }
  if (std::is_same_v<Done, events::store_done>) {
    return events::store_failed{is_reported_elsewhere ? "" : failure.reason};
  }
  if (std::is_same_v<Done, events::nodes_disconnected>) {
    return events::actor_failed{failure.reason, true};
  }
  return failure;
}

}  // namespace

driver::driver(run::warning_handler warn, std::shared_ptr<checkpoint_store> store)
    : warn_(warn ? std::move(warn) : log_warning),
      store_(std::move(store)),
      own_(make_local_host(host_id::coordinator, taps_, *this)) {}

/// After a fault a command may still be under way, and each of these ends what the next waits for.
driver::~driver() {
  const auto nodes = pool();
  if (nodes) nodes->disconnect();
  timers_.close();
  steps_.close();
  if (nodes) nodes->report_to(nullptr, nullptr);
  {
    const std::lock_guard lock(mutex_);
    hosts_.reset();
  }
  own_.reset();
  if (storing_) storing_->close();
}

void driver::tell(run_event event) {
  const std::lock_guard lock(mutex_);
  feed(std::move(event));
}

void driver::feed(run_event event) {
  const auto handle = [this](run_event next) {
    for (run_command& command : machine_.handle(std::move(next))) {
      std::visit([this](auto& each) { dispatch(std::move(each)); }, command);
    }
  };
  try {
    handle(std::move(event));
  } catch (const std::exception& thrown) {
    handle(events::actor_failed{"coordinator: " + reason_of(thrown), true});
  }
  changed_.notify_all();
}

void driver::dispatch(commands::give_order command) {
  if (hosts_) hosts_->give(command.given);
}

void driver::dispatch(commands::set_timer command) {
  timers_.post(
      [this, timer = command.timer, setting = ++timer_settings_[command.timer]] {
        const std::lock_guard lock(mutex_);
        if (timer_settings_.at(timer) == setting) feed(events::timer_expired{timer});
      },
      command.delay);
}

void driver::dispatch(commands::answer command) {
  const request_id request = command.request;
  answers_.emplace(request, std::move(command));
}

template <class Command>
void driver::dispatch(Command command) {
  using done = decltype(perform(command));
  if (std::is_same_v<done, events::store_done> && !storing_) {
    storing_.emplace("cep-checkpoint").post(block_write_signals);
  }
  worker& chosen = std::is_same_v<done, events::store_done>           ? storing_.value()
                   : std::is_same_v<done, events::nodes_disconnected> ? timers_
                                                                      : steps_;
  chosen.post([this, task = std::move(command)]() mutable {
    try {
      tell(perform(task));
    } catch (...) {
      tell(failure_in_place_of<done>());
    }
  });
}

template <class Request>
reload_report driver::ask(Request request) {
  std::unique_lock lock(mutex_);
  const request_id id = request.request = request_id{requests_++};
  feed(std::move(request));
  // A fault may have lost the answer.
  changed_.wait(lock, [&] { return answers_.contains(id) || machine_.has_ended(); });
  if (!answers_.contains(id)) throw run_error(machine_.result().failures.at(0));
  commands::answer given = std::move(answers_.extract(id).mapped());
  if (given.refusal) std::rethrow_exception(given.refusal);
  return std::move(given.report);
}

void driver::start(deployment graph, starting_point from, const std::shared_ptr<node_pool>& nodes) {
  {
    const std::lock_guard lock(mutex_);
    nodes_ = nodes;
  }
  ask(events::start{{}, std::move(graph), std::move(from)});
}

reload_report driver::reload(deployment graph, const std::shared_ptr<node_pool>& nodes,
                             std::set<std::string> edited_tables) {
  if (nodes) {
    const std::lock_guard lock(mutex_);
    nodes_ = nodes;
  }
  const std::set<std::string> staying = nodes_in(graph.threads);
  reload_report report = ask(events::reload{{}, std::move(graph), std::move(edited_tables)});
  if (const auto used = pool()) used->keep_only(staying);
  return report;
}

std::shared_ptr<node_pool> driver::pool() const {
  const std::lock_guard lock(mutex_);
  return nodes_;
}

host_set driver::hosts() const {
  const std::lock_guard lock(mutex_);
  return hosts_.value();
}

events::step_done driver::perform(commands::prepare_generation& command) {
  const auto nodes = pool();
  if (nodes) nodes->report_to(this, &taps_);
  const host_set chosen(own_, nodes.get(), command.nodes);
  if (nodes) own_->use(nodes->links());
  {
    const std::lock_guard lock(mutex_);
    hosts_ = chosen;
  }
  chosen.prepare(std::move(command.plan));
  return {};
}

events::step_done driver::perform(commands::abandon_generation& /*command*/) {
  hosts().abandon();
  return {};
}

events::step_done driver::perform(commands::stop_at_barrier& command) {
  hosts().stop_at_barrier(command.changes);
  return {};
}

events::step_done driver::perform(commands::load_generation& command) {
  hosts().load(command.changes, command.saved);
  if (const auto nodes = pool()) nodes->follow_taps();
  return {};
}

events::step_done driver::perform(commands::start_generation& command) {
  const auto began = std::chrono::steady_clock::now();
  hosts().start();
  if (store_) store_->note_files(*command.graph.actors);
  const std::lock_guard lock(mutex_);
  generation_began_ = began;
  hosts_ = hosts_->with_only(nodes_in(command.graph.threads));
  feed(events::sinks_closing{hosts_->closing_sinks()});
  return {};
}

events::step_done driver::perform(commands::cut_short& /*command*/) {
  if (const auto nodes = pool()) nodes->disconnect();
  std::optional<host_status> last = own_->status();
  {
    const std::lock_guard lock(mutex_);
    hosts_.reset();
    if (last) feed(events::status_heard{*std::move(last)});
  }
  own_->cut_short();
  return {};
}

events::nodes_returned driver::perform(commands::await_nodes& command) {
  warn_(command.loss + "; going back to the last checkpoint");
  const deployment& graph = command.graph;
  std::optional<placement> moved;
  const auto missing =
      await_nodes(*pool(), graph.cluster, nodes_in(graph.threads), warn_,
                  [&](const auto& absent, duration waited) {
                    if (graph.cluster.failover && waited >= *graph.cluster.failover) {
                      moved = without_nodes(*graph.actors, graph.threads, absent);
                    }
                    return moved || !read(std::mem_fn(&coordinator::goes_on));
                  });
  if (missing.empty()) return {graph.threads};
  if (!moved) return {};
  for (const missing_node& each : missing) {
    warn_(describe(each.node) + " has not come back, so the other hosts take its threads");
  }
  return {std::move(moved)};
}

events::went_back driver::perform(commands::go_back& command) {
  const deployment& graph = command.graph;
  return {store_->go_back(*graph.actors, graph.threads, *graph.sources)};
}

events::store_done driver::perform(commands::draft_checkpoint& command) {
  store_->draft(std::move(command.state));
  return {};
}

events::store_done driver::perform(commands::settle_checkpoint& command) {
  if (command.alone) {
    for (const auto& each : *command.alone) each();
  } else {
    store_->settle();
  }
  return {};
}

events::store_done driver::perform(commands::commit_checkpoint& /*command*/) {
  store_->commit();
  return {};
}

events::nodes_disconnected driver::perform(commands::disconnect_nodes& /*command*/) {
  pool()->disconnect();
  return {};
}

void driver::on_failure(const std::string& message, bool is_fault) {
  tell(events::actor_failed{message, is_fault});
}

void driver::on_saved(generation_id generation, actor_id actor, saved_actor state) {
  tell(events::actor_saved{generation, actor, std::move(state)});
}

void driver::on_finished(generation_id generation, actor_id actor, saved_actor state) {
  tell(events::actor_finished{generation, actor, std::move(state)});
}

void driver::on_sinks_closed() {
  const std::lock_guard lock(mutex_);
  if (hosts_) feed(events::sinks_closing{hosts_->closing_sinks()});
}

void driver::on_link_lost(host_id near, host_id far) {
  const std::lock_guard lock(mutex_);
  const auto first = hosts_ ? hosts_->name_of(near) : std::nullopt;
  const auto second = hosts_ ? hosts_->name_of(far) : std::nullopt;
  if (first && second)
    feed(events::link_lost{std::min(*first, *second), std::max(*first, *second)});
}

bool driver::wait_for(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(mutex_);
  if (timeout) return changed_.wait_for(lock, *timeout, [&] { return machine_.has_ended(); });
  changed_.wait(lock, [&] { return machine_.has_ended(); });
  return true;
}

std::optional<double> driver::progress() const {
  const std::lock_guard lock(mutex_);
  const bool is_known = hosts_ && !machine_.is_between_generations() && !machine_.loss();
  return is_known ? hosts_->progress() : std::nullopt;
}

run_status driver::status() {
  std::unique_lock lock(mutex_);
  // A switch is short once the barrier has passed, and its new actors have nothing to say before.
  changed_.wait(lock, [&] { return !machine_.is_between_generations(); });
  const std::optional<host_set> asked = hosts_;
  lock.unlock();
  std::vector<host_status> answers = asked ? asked->status() : std::vector<host_status>();
  lock.lock();
  for (host_status& answer : answers) feed(events::status_heard{std::move(answer)});
  const generation_state& current = machine_.generation();
  run_status now{current.graph().actors, current.status(), machine_.reloads(), machine_.loss()};
  const duration age = std::chrono::steady_clock::now() - generation_began_;
  for (actor_status& each : now.states) {
    each.age = age;
    if (now.loss) each.doing = activity::awaiting_outside;
  }
  return now;
}

tap_handle driver::tap(const std::string& stream_name, tap_handler handler) {
  tap_handle added = taps_.add(stream_name, std::move(handler));
  if (const auto nodes = pool()) nodes->follow_taps();
  return added;
}

}  // namespace cep
