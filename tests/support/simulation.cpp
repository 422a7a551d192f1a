#include "tests/support/simulation.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <utility>

#include "libcep/flow/runner.hpp"
#include "libcep/flow/saving/entry_block.hpp"
#include "tests/support/collector.hpp"

namespace cep::test {
namespace {

/// The actors of one graph, from its start or a restore until its end or the next barrier.
class epoch {
 public:
  epoch(graph stages, const simulation_options& options, std::mt19937_64& random,
        simulation_result& result, std::size_t& source_steps, const snapshot& saved)
      : actors_(std::move(stages)),
        options_(options),
        random_(random),
        result_(result),
        source_steps_(source_steps) {
    for (const graph_stage& each : actors_.stages().stages()) {
      if (const auto* factory = each.plan.make.target<collector_factory>()) {
        *factory->target = {&result.rows[each.name], &source_steps};
      }
    }
    for (std::size_t i = 0; i < actors_.actors().size(); ++i) {
      hosts_.push_back(std::make_unique<host>(*this, static_cast<actor_id>(i), saved));
    }
  }

  /// Runs to the end, or to a barrier, whose snapshot it then gives.
  std::optional<snapshot> run() {
    while (!all_settled() && result_.outcome.succeeded()) {
      if (!deliver_or_step() && !step_lowest_source()) return give_up();
    }
    const bool barrier_passed = std::any_of(
        hosts_.begin(), hosts_.end(), [](const auto& each) { return each->saved.has_value(); });
    if (!barrier_passed || !result_.outcome.succeeded()) {
      while (deliver_or_step()) continue;
      return finish();
    }
    std::vector<saved_actor> saved;
    saved.reserve(hosts_.size());
    for (const auto& each : hosts_) {
      if (each->saved) each->read_logs();
      saved.push_back(each->saved ? *each->saved : *each->final_state);
    }
    return combine(actors_, std::move(saved));
  }

 private:
  struct host final : runner_host {
    host(epoch& run, actor_id id, const snapshot& restored)
        : owner(run),
          self(id),
          eagerness(1 + run.random_() % 8),
          actor(run.actors_, id, run.options_.engine, *this, make_stage(restored), restored) {
      actor.hold(run.options_.lockstep && actor.is_source());
    }

    std::unique_ptr<stage> make_stage(const snapshot& restored) {
      const graph_stage& described = owner.actors_.stage_of(self);
      if (saved_of(restored, described.name).finished) return nullptr;
      return described.plan.make(context_for(owner.actors_, self, services()));
    }

    stage_context services() {
      return {.options = owner.options_.engine,
              .warn =
                  [this](const std::string& line) {
                    if (!saved) owner.result_.warnings.push_back(line);
                  },
              .wake = [this] { owner.wake(*this); },
              .progress = [](std::uint64_t, std::uint64_t) {},
              .stop_run = [this] { owner.stop_requested_ = true; }};
    }

    void post(actor_id to, flow_message message) override { owner.post(self, to, message); }
    /// Every other restore is from logs, which are read after the rows behind the barrier.
    std::optional<std::size_t> least_logged_bytes() const override {
      const bool uses_logs = (owner.options_.seed + owner.result_.restores) % 2 == 0;
      return uses_logs ? std::optional<std::size_t>(0) : std::nullopt;
    }

    void read_logs() {
      std::vector<state_log>& logs = saved.value().own.logs;
      for (std::size_t i = 0; i < logs.size() && !logs[i].blocks; ++i) {
        std::vector<std::string> blocks;
        while (blocks.empty() || !blocks.back().empty()) {
          blocks.push_back(compress_block(actor.next_block(i).value()));
        }
        logs[i].blocks = [blocks](std::size_t index) { return blocks.at(index); };
      }
    }

    void on_saved(barrier_id /*id*/, saved_actor state) override { saved = std::move(state); }
    void on_failed(const std::string& reason) override {
      // Whatever happens after the barrier is thrown away, and will happen again.
      if (saved) return read_logs();
      owner.result_.outcome.failures.push_back(owner.actors_.at(self).name + ": " + reason);
      owner.halt_requested_ = true;
    }
    void on_finished(saved_actor state) override { final_state = std::move(state); }

    epoch& owner;
    actor_id self;
    /// Some actors run ahead of others, as they would on threads of different loads.
    std::size_t eagerness;
    bool awake = false;
    position frontier;
    std::size_t signals_sent = 0;
    std::optional<saved_actor> saved;
    std::optional<saved_actor> final_state;
    runner actor;
  };

  /// An actor that may have work, or else the messages between two actors.
  struct task {
    actor_id to;
    std::deque<flow_message>* messages = nullptr;
  };

  bool all_settled() {
    while (settled_ < hosts_.size() && (hosts_[settled_]->saved || hosts_[settled_]->final_state)) {
      ++settled_;
    }
    return settled_ == hosts_.size();
  }

  void wake(host& woken) {
    if (!std::exchange(woken.awake, true)) tasks_.push_back({woken.self});
  }

  void post(actor_id from, actor_id to, flow_message& message) {
    if (options_.serialise) {
      encoder out;
      write_message(out, message);
      decoder in(out.bytes());
      message = read_message(in);
      CEP_ASSERT(in.at_end());
    }
    if (const auto* sent = std::get_if<delivery>(&message)) {
      ++hosts_[index_of(from)]->signals_sent;
      if (const auto* rows = std::get_if<rows_signal>(&sent->signal)) {
        hosts_[index_of(from)]->frontier = rows->frontier;
      }
    }
    auto& messages = in_flight_[{from, to}];
    if (messages.empty()) tasks_.push_back({to, &messages});
    messages.push_back(std::move(message));
  }

  void serve_requests() {
    const bool start = !std::exchange(started_, true);
    const bool halt = std::exchange(halt_requested_, false);
    const bool stop = std::exchange(stop_requested_, false);
    if (!start && !halt && !stop) return;
    for (const auto& each : hosts_) {
      if (stop) each->actor.stop();
      if (halt) each->actor.halt();
      wake(*each);
    }
  }

  bool deliver_or_step() {
    serve_requests();
    if (tasks_.empty()) return false;
    std::swap(tasks_[random_() % tasks_.size()], tasks_.back());
    const task next = tasks_.back();
    tasks_.pop_back();
    host& target = *hosts_[index_of(next.to)];
    if (next.messages != nullptr) {
      flow_message message = std::move(next.messages->front());
      next.messages->pop_front();
      if (!next.messages->empty()) tasks_.push_back(next);
      target.actor.receive(std::move(message));
      wake(target);
      return true;
    }
    target.awake = false;
    bool worked = true;
    for (std::size_t i = 1 + random_() % target.eagerness; worked && i > 0; --i) {
      worked = step(target);
    }
    if (worked) wake(target);
    return true;
  }

  bool step(host& target) {
    const bool worked = target.actor.step();
    result_.peak_buffer_bytes = std::max(result_.peak_buffer_bytes, target.actor.waiting_bytes());
    result_.peak_state_bytes = std::max(result_.peak_state_bytes, target.actor.state_bytes());
    if (worked && target.actor.is_source() && !options_.lockstep) maybe_inject_barrier();
    return worked;
  }

  void maybe_inject_barrier() {
    if (barrier_sent_ || !std::bernoulli_distribution(options_.restore_chance)(random_)) return;
    barrier_sent_ = true;
    for (const auto& each : hosts_) {
      if (!each->actor.is_source()) continue;
      each->actor.inject_barrier(barrier_id{result_.restores});
      // Some sources go on, to put rows behind the barrier.
      if (random_() % 2 == 0) each->actor.hold(true);
      wake(*each);
    }
  }

  bool step_lowest_source() {
    if (!options_.lockstep) return false;
    std::vector<host*> sources;
    for (const auto& each : hosts_) {
      if (each->actor.is_source() && !each->final_state && !each->saved)
        sources.push_back(each.get());
    }
    std::stable_sort(sources.begin(), sources.end(), [](const host* left, const host* right) {
      return left->frontier.time < right->frontier.time;
    });
    return std::any_of(sources.begin(), sources.end(),
                       [&](host* source) { return step_until_it_sends(*source); });
  }

  bool step_until_it_sends(host& source) {
    const std::size_t sent_before = source.signals_sent;
    source.actor.hold(false);
    while (source.signals_sent == sent_before && step(source)) continue;
    source.actor.hold(true);
    if (source.signals_sent == sent_before) return source.final_state || !tasks_.empty();
    ++source_steps_;
    wake(source);
    maybe_inject_barrier();
    return true;
  }

  std::nullopt_t give_up() {
    std::string stuck;
    for (const auto& each : hosts_) {
      if (!each->final_state) stuck += " " + actors_.at(each->self).name;
    }
    result_.outcome.failures.push_back("deadlock among" + stuck);
    return std::nullopt;
  }

  std::nullopt_t finish() {
    for (const auto& each : hosts_) {
      if (!each->final_state) return give_up();
      result_.outcome.add(actors_.at(each->self).name, each->actor.is_source(),
                          each->final_state->own.report);
    }
    return std::nullopt;
  }

  wiring actors_;
  const simulation_options& options_;
  std::mt19937_64& random_;
  simulation_result& result_;
  std::size_t& source_steps_;
  std::map<std::pair<actor_id, actor_id>, std::deque<flow_message>> in_flight_;
  std::vector<task> tasks_;
  std::vector<std::unique_ptr<host>> hosts_;
  std::size_t settled_ = 0;
  bool started_ = false;
  bool barrier_sent_ = false;
  bool halt_requested_ = false;
  bool stop_requested_ = false;
};

}  // namespace

simulation_result simulate(const std::function<graph(std::size_t restores)>& build,
                           const simulation_options& options) {
  simulation_result result;
  std::mt19937_64 random(options.seed);
  std::size_t source_steps = 0;
  for (std::optional<snapshot> saved = snapshot();; ++result.restores) {
    saved = epoch(build(result.restores), options, random, result, source_steps, *saved).run();
    if (!saved) return result;
  }
}

simulation_result simulate(const graph& stages, const simulation_options& options) {
  return simulate([&](std::size_t) { return stages; }, options);
}

}  // namespace cep::test
