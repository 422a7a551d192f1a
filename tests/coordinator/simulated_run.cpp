// A run is first disturbed at random, and then left in peace, in which it has to end. Time passes
// at random while it is disturbed, and afterwards only when nothing else can happen.

#include "tests/coordinator/simulated_run.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <random>
#include <typeinfo>
#include <utility>

#include <boost/core/demangle.hpp>

#include "actors/coordinator/coordinator.hpp"
#include "tests/coordinator/simulated_hosts.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

constexpr std::array<const char*, 3> host_names = {"", "a", "b"};

/// "in" feeds "sums", which feeds "out" and perhaps "extra".
struct graph_shape {
  std::string source_host;
  std::string sink_host;
  std::vector<std::string> sums_hosts;
  std::optional<std::string> extra_host;
};

deployment deployment_of(const graph_shape& shape, bool takes_checkpoints) {
  const std::vector<output_plan> rows = {{"rows", {{"n"}}, tie_source::own}};
  const auto sink = [](const char* name) {
    return stage_plan{.definition = name, .take_over = carry_on};
  };
  graph stages;
  const stage_id in =
      stages.add({"in", {}, {.outputs = rows, .definition = "in", .take_over = carry_on}});
  const stage_id sums = stages.add(
      {"sums",
       {{in}},
       {.outputs = rows, .spread = distribution::keyed, .keys = {{0}}, .definition = "sums"},
       static_cast<std::uint32_t>(shape.sums_hosts.size())});
  stages.add({"out", {{sums}}, sink("out")});
  if (shape.extra_host) stages.add({"extra", {{sums}}, sink("extra")});

  deployment made{std::make_shared<const wiring>(std::move(stages))};
  for (const wired_actor& each : made.actors->actors()) {
    const std::string& host = each.stage == in     ? shape.source_host
                              : each.stage == sums ? shape.sums_hosts[each.instance]
                              : each.name == "out" ? shape.sink_host
                                                   : *shape.extra_host;
    made.threads.push_back(
        {.name = each.name, .actors = {static_cast<actor_id>(made.threads.size())}, .node = host});
  }
  made.options.checkpointed = takes_checkpoints;
  if (takes_checkpoints) made.checkpoint_every = 1s;
  return made;
}

template <class... Kinds, class Variant>
bool is_one_of(const Variant& held) {
  return (std::holds_alternative<Kinds>(held) || ...);
}

class simulated_run {
 public:
  simulated_run(std::uint64_t seed, occurrences& seen) : random_(seed), seen_(seen) {}

  void play() {
    hosts_.stalls_barriers = below(4) == 0;
    shape_ = {any_host(), any_host(), {any_host()}};
    ask<events::start>(shape_);
    const possibilities disturbances = choose_disturbances();
    for (std::size_t left = below(400); left > 0 && !machine_.has_ended(); --left) {
      if (below(8) == 0) {
        disturbances[below(disturbances.size())]();
      } else if (below(12) == 0 || !act()) {
        pass_time();
      }
    }
    leave_in_peace();
    check_end();
  }

  std::string history() const {
    std::string text;
    for (const std::type_info* each : history_)
      text += "\n  " + boost::core::demangle(each->name());
    return text;
  }

 private:
  struct request {
    graph_shape shape;
    std::shared_ptr<const wiring> actors;
    /// Set once its generation has been loaded.
    std::optional<generation_id> generation;
    std::uint64_t switched_at = 0;
    bool has_waited = false;
  };

  struct stored_run {
    snapshot saved;
    generation_id generation{};
    barrier_id barrier{};
    bool needs_sinks = false;
    bool is_settled = false;

    std::uint64_t rows() const { return saved_of(saved, "in").report.rows_read; }
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string any_host() { return host_names.at(below(host_names.size())); }
  std::string any_node() { return host_names.at(1 + below(2)); }

  /// Each run has only some kinds of trouble, or the worst would end nearly all of them early.
  possibilities choose_disturbances() {
    possibilities chosen = {[this] { reload(); }, [this] { preview(); }};
    const auto perhaps = [&](std::size_t one_in, std::function<void()> trouble) {
      if (below(one_in) == 0) chosen.push_back(std::move(trouble));
    };
    const auto seldom = [this](const std::function<void()>& trouble) {
      return [this, trouble] {
        if (below(4) == 0) trouble();
      };
    };
    perhaps(2, [this] { hosts_.is_stalled = !hosts_.is_stalled; });
    perhaps(3, seldom([this] { hosts_.kill(any_node()); }));
    perhaps(5, seldom([this] { hosts_.cut_link(); }));
    perhaps(4, seldom([this] { end_by(events::shut_down{}); }));
    perhaps(8, seldom([this] { end_by(events::stop{}); }));
    perhaps(12, seldom([this] { end_by(events::halt{}); }));
    perhaps(8, seldom([this] { hosts_.fail_actor(below(60)); }));
    perhaps(20, seldom([this] { tell(events::actor_failed{"a fault", true}); }));
    perhaps(3, [this] { jump_in_time(); });
    perhaps(6, seldom([this] {
              end_by(events::shut_down{});
              jump_in_time();
            }));
    perhaps(6, [this] { fails_next_step_ = true; });
    perhaps(6, [this] { fails_next_write_ = true; });
    return chosen;
  }

  void leave_in_peace() {
    std::optional<duration> deadline;
    if (has_shut_down_ || below(3) == 0) {
      // Neither a stalled sink nor a lost node may then keep the run from ending.
      nodes_return_ = false;
      end_by(events::shut_down{});
      deadline = now_ + 10s;
    } else {
      hosts_.is_stalled = false;
    }
    for (int turn = 0; !machine_.has_ended(); ++turn) {
      require(turn < 5000 && (act() || pass_time()), "the run ends");
      require(!deadline || now_ < *deadline, "a shutdown takes less than ten seconds");
    }
    reload();
  }

  void check_end() {
    require(requests_.empty(), "every request is answered");
    require(machine_.reloads() == reloads_accepted_, "the reloads are counted");
    const bool succeeded = machine_.result().succeeded();
    ++seen_[succeeded ? "run succeeded" : "run failed"];
    if (machine_.is_saved()) {
      ++seen_[was_asked_to_end_ ? "run suspended" : "run finished at a checkpoint"];
      require(durable_ && durable_->rows() == hosts_.rows_read(),
              "the last checkpoint has every row read");
    }
    if (hosts_.has_dropped_rows()) ++seen_["sink abandoned"];
    if (!succeeded) {
      const bool may_fail =
          must_fail_ || may_have_failed_ || was_asked_to_end_ || (has_lost_ && !takes_checkpoints_);
      return require(may_fail, "a run fails only for a reason");
    }
    require(!must_fail_ && !hosts_.has_dropped_rows(), "a failure fails the run");
    require(hosts_.has_actors() && hosts_.has_finished() && !hosts_.has_closing_sinks(),
            "a run succeeds only when every actor has finished");
    if (was_asked_to_end_) return;
    require(hosts_.rows_read() == simulated_hosts::input_rows, "the whole input is read");
    require(machine_.is_saved() == takes_checkpoints_, "a finished run takes a last checkpoint");
  }

  bool act() {
    possibilities next;
    hosts_.list(next);
    if (step_end_) {
      next.emplace_back([this] {
        step_.reset();
        tell(*std::exchange(step_end_, std::nullopt));
      });
    } else if (step_ && (next.empty() || below(step_slowness_) == 0)) {
      next.emplace_back([this] { take_step(); });
    }
    if (store_task_ && can_write()) next.emplace_back([this] { write(); });
    if (is_disconnecting_) {
      next.emplace_back([this] {
        hosts_.disconnect();
        is_disconnecting_ = false;
        tell(events::nodes_disconnected{});
      });
    }
    if (next.empty()) return false;
    next[below(next.size())]();
    return true;
  }

  bool pass_time() {
    if (timers_.empty()) return false;
    const auto first =
        std::ranges::min_element(timers_, {}, [](auto& each) { return each.second; });
    const auto [timer, due] = *first;
    timers_.erase(first);
    now_ = due;
    if (timer == timer_kind::reload_answer) {
      for (auto& each : requests_) each.second.has_waited = each.second.generation.has_value();
    }
    tell(events::timer_expired{timer});
    return true;
  }

  /// As when a step is very slow.
  void jump_in_time() {
    for (int timers = 0; timers < 12; ++timers) pass_time();
  }

  void tell(run_event event) {
    std::visit([this](const auto& each) { history_.push_back(&typeid(each)); }, event);
    const bool had_ended = machine_.has_ended();
    must_fail_ |= !had_ended && is_one_of<events::actor_failed>(event);
    has_lost_ |= is_one_of<events::link_lost>(event);
    for (run_command& command : machine_.handle(std::move(event))) {
      require(!had_ended || is_one_of<commands::answer>(command), "an ended run only answers");
      std::visit([this](const auto& each) { history_.push_back(&typeid(each)); }, command);
      std::visit([this](auto& each) { begin(std::move(each)); }, command);
    }
  }

  void end_by(run_event event) {
    was_asked_to_end_ |= !machine_.has_ended();
    has_shut_down_ |= is_one_of<events::shut_down>(event);
    tell(std::move(event));
  }

  // Requests, and their answers.

  graph_shape edited_shape() {
    graph_shape next = shape_;
    if (below(8) == 0) next.source_host = any_host();
    if (below(2) == 0) next.sums_hosts = {any_host(), any_host()};
    if (below(4) == 0) next.sums_hosts.resize(1);
    if (below(2) == 0) next.extra_host = next.extra_host ? std::nullopt : std::optional(any_host());
    return next;
  }

  template <class Request>
  void ask(const graph_shape& shape) {
    deployment graph = deployment_of(shape, takes_checkpoints_);
    const request_id id{requests_made_++};
    requests_[id] = {shape, graph.actors};
    tell(Request{id, std::move(graph)});
  }

  void reload() {
    if (requests_.size() > 2) return;
    if (const std::string node = any_node(); !hosts_.uses(node)) hosts_.revive(node);
    ask<events::reload>(edited_shape());
  }

  void preview() {
    const graph_shape next = edited_shape();
    const bool moves_source = next.source_host != shape_.source_host;
    try {
      machine_.preview(deployment_of(next, takes_checkpoints_));
      require(!moves_source && !was_asked_to_end_, "a dry run refuses what a reload would");
      ++seen_["dry run"];
    } catch (const user_error&) {
      ++seen_["dry run refused"];
    } catch (const run_error&) {
      require(machine_.loss() || !machine_.goes_on() || machine_.generation().all_finished(),
              "a run that goes on can be asked about a reload");
    }
  }

  void begin(const commands::answer& answer) {
    require(requests_.contains(answer.request), "a request is answered once");
    const request asked = std::move(requests_.extract(answer.request).mapped());
    if (answer.request == request_id{0}) return;
    if (answer.refusal) {
      try {
        std::rethrow_exception(answer.refusal);
      } catch (const user_error&) {
        ++seen_["reload refused"];
        require(!asked.generation, "a reload that is refused as a mistake changes nothing");
      } catch (const run_error&) {
        ++seen_[asked.generation ? "reload cut short" : "reload impossible"];
      }
      return;
    }
    ++reloads_accepted_;
    require(asked.generation.has_value(), "a reload is accepted only if its graph runs");
    require(asked.shape.source_host == shape_.source_host, "a source never moves");
    require(answer.report.switched_at.at(0).rows == asked.switched_at, "the switch is told truly");
    const bool is_durable = durable_ && durable_->generation >= asked.generation;
    ++seen_[is_durable ? "reload accepted and durable" : "reload accepted"];
    require(!takes_checkpoints_ || is_durable || asked.has_waited || machine_.has_ended(),
            "the answer to a reload waits for a checkpoint of the new graph");
  }

  // Commands.

  void begin(commands::set_timer timer) { timers_[timer.timer] = now_ + timer.delay; }

  void begin(commands::disconnect_nodes /*command*/) {
    require(!std::exchange(is_disconnecting_, true), "nodes are disconnected once");
  }

  void begin(commands::give_order command) {
    const order given = command.given;
    if (given.kind == order_kind::inject_barrier) barrier_ = given.barrier;
    if (given.kind == order_kind::note_commit) {
      ++seen_["commit noted"];
      require(durable_ && durable_->barrier == given.barrier &&
                  durable_->generation == hosts_.generation(),
              "stages hear only of a durable checkpoint of their own");
    }
    hosts_.give(given);
  }

  void begin(run_command command) {
    if (is_one_of<commands::draft_checkpoint, commands::settle_checkpoint,
                  commands::commit_checkpoint>(command)) {
      require(!store_task_, "the store does one thing at a time");
      store_task_ = std::move(command);
    } else {
      require(!step_, "one step is taken at a time");
      step_ = std::move(command);
    }
    if (!step_ || !store_task_) return;
    require(!is_one_of<commands::draft_checkpoint>(*store_task_), "no step disturbs a draft");
    require(!is_one_of<commands::go_back>(*step_), "the store is at rest when the run goes back");
  }

  void take_step() {
    try {
      step_end_ = std::visit([this](auto& each) { return perform(each); }, *step_);
    } catch (const link_error& loss) {
      has_lost_ = true;
      step_end_ = events::step_failed{std::current_exception(), loss.what(), true};
    } catch (const user_error& mistake) {
      step_end_ = events::step_failed{std::current_exception(), mistake.what()};
    }
  }

  void fail_if_due(bool fails_run) {
    if (!std::exchange(fails_next_step_, false)) return;
    may_have_failed_ |= fails_run;
    throw user_error("a step failed");
  }

  run_event perform(const commands::prepare_generation& step) {
    fail_if_due(!hosts_.has_actors());
    if (!hosts_.has_actors()) {
      require(step.nodes == nodes_in(step.plan.graph.threads), "a start needs only its own nodes");
    }
    hosts_.prepare(step);
    prepared_ = step.plan.graph.actors;
    return events::step_done{};
  }

  run_event perform(const commands::abandon_generation& /*step*/) {
    hosts_.abandon();
    return events::step_done{};
  }

  run_event perform(const commands::stop_at_barrier& /*step*/) {
    hosts_.stop_at_barrier();
    fail_if_due(true);
    return events::step_done{};
  }

  run_event perform(const commands::load_generation& step) {
    const std::uint64_t expected = hosts_.has_actors() ? hosts_.rows_read()
                                   : durable_          ? durable_->rows()
                                                       : 0;
    hosts_.load(step);
    require(hosts_.rows_read() == expected, "no row is lost or read twice between generations");
    for (auto& [id, asked] : requests_) {
      if (asked.actors != prepared_) continue;
      asked.generation = hosts_.generation();
      asked.switched_at = expected;
      shape_ = asked.shape;
    }
    fail_if_due(true);
    return events::step_done{};
  }

  run_event perform(const commands::start_generation& /*step*/) {
    hosts_.start();
    return events::step_done{};
  }

  run_event perform(const commands::cut_short& /*step*/) {
    hosts_.cut_short();
    return events::step_done{};
  }

  /// Lost nodes come back, or the coordinator's host takes over their part of "sums".
  run_event perform(const commands::await_nodes& step) {
    if (!machine_.goes_on() && !nodes_return_) return events::nodes_returned{};
    placement threads = step.graph.threads;
    for (thread_plan& thread : threads) {
      if (thread.name.starts_with("sums") && hosts_.dead_nodes().contains(thread.node) &&
          below(2) == 0) {
        thread.node.clear();
      }
      hosts_.revive(thread.node);
    }
    return events::nodes_returned{threads};
  }

  run_event perform(const commands::go_back& /*step*/) {
    require(!hosts_.has_actors(), "no actor runs while files are cut back");
    fail_if_due(true);
    ++seen_[durable_ ? "went back to a checkpoint" : "went back to the start"];
    starting_point from;
    if (durable_) from.saved["in"] = durable_->saved.at("in");
    return events::went_back{std::move(from)};
  }

  template <class Other>
  run_event perform(const Other& /*command*/) {
    CEP_UNREACHABLE();
  }

  // The store.

  bool can_write() const {
    return !is_one_of<commands::settle_checkpoint>(*store_task_) || !draft_->needs_sinks ||
           !hosts_.is_stalled || hosts_.cannot_settle() ||
           (hosts_.has_finished() && !hosts_.has_closing_sinks());
  }

  void write() {
    run_command task = *std::exchange(store_task_, std::nullopt);
    if (std::exchange(fails_next_write_, false)) {
      ++seen_["checkpoint failed"];
      must_fail_ |= !machine_.has_ended();
      return tell(events::store_failed{"the disk is full"});
    }
    if (auto* drafted = std::get_if<commands::draft_checkpoint>(&task)) {
      draft(std::move(drafted->state));
    } else if (is_one_of<commands::commit_checkpoint>(task)) {
      require(draft_ && draft_->is_settled, "the sinks have delivered before a commit");
      require(!durable_ || durable_->rows() <= draft_->rows(), "checkpoints never go backwards");
      durable_ = std::exchange(draft_, std::nullopt);
    } else if (draft_.value().needs_sinks && hosts_.cannot_settle()) {
      return tell(events::store_failed{});
    } else {
      draft_->is_settled = true;
    }
    tell(events::store_done{});
  }

  void draft(saved_run state) {
    require(!hosts_.has_closing_sinks(), "a checkpoint waits for the sinks that were removed");
    for (const auto& [name, each] : state.saved) {
      require(each.report.failure.empty(), "a sink that was given up is not saved");
      for (const std::string& mark : each.report.notes) {
        require(mark == "ended" || mark == barrier_mark(barrier_),
                "a checkpoint is of one barrier");
      }
    }
    draft_ = {std::move(state.saved), hosts_.generation(), barrier_, !state.to_settle.empty()};
  }

  std::mt19937_64 random_;
  occurrences& seen_;
  bool takes_checkpoints_ = below(4) != 0;
  std::size_t step_slowness_ = 1 + 4 * below(3);
  coordinator machine_;
  simulated_hosts hosts_{[this](run_event event) { tell(std::move(event)); }};
  std::vector<const std::type_info*> history_;

  duration now_{0};
  std::map<timer_kind, duration> timers_;
  /// A step takes effect, and only later is the coordinator told so.
  std::optional<run_command> step_;
  std::optional<run_event> step_end_;
  std::optional<run_command> store_task_;
  bool is_disconnecting_ = false;

  graph_shape shape_;
  std::shared_ptr<const wiring> prepared_;
  std::map<request_id, request> requests_;
  std::uint64_t requests_made_ = 0;
  std::uint64_t reloads_accepted_ = 0;

  barrier_id barrier_{};
  std::optional<stored_run> draft_;
  std::optional<stored_run> durable_;

  bool fails_next_step_ = false;
  bool fails_next_write_ = false;
  bool nodes_return_ = true;
  bool must_fail_ = false;
  /// A step has failed, which a loss at the same time may excuse.
  bool may_have_failed_ = false;
  bool has_lost_ = false;
  bool was_asked_to_end_ = false;
  bool has_shut_down_ = false;
};

}  // namespace

void simulate_coordinator(std::uint64_t seed, occurrences& seen) {
  simulated_run played(seed, seen);
  try {
    played.play();
  } catch (const std::exception& broken) {
    throw std::logic_error("seed " + std::to_string(seed) + " breaks the rule: " + broken.what() +
                           played.history());
  }
}

}  // namespace cep::test
