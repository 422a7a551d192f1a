#include "apps/tuning/profiling_run.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>
#include <utility>

#include "apps/tuning/stepper.hpp"
#include "libcep/flow/sink_role.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"

namespace cep {
namespace {

using profiling_clock = std::chrono::steady_clock;

/// A thread cannot be woken much more often, so at higher rates rows come in groups.
constexpr double most_steps_a_second = 20'000;
/// The start of an input is seldom like the rest: windows are empty, and a match has not begun.
constexpr std::uint64_t lead_in_records = 200'000;
constexpr double most_lead_in_share = 0.25;
constexpr std::size_t lead_in_step = 2'000;

constexpr std::chrono::microseconds wait_for_disk{200};

duration thread_cpu_time() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + duration(now.tv_nsec);
}

bool has_event_time(const graph& stages, const std::string& source) {
  const named_stream* rows = stages.find_stream(owner_name(source));
  return rows != nullptr && rows->timed;
}

bool is_parser(const graph_stage& each) { return each.plan.identity.role == stage_role::parser; }

/// A query's steps with no key, and those on an instance of a source, have one instance whatever is
/// set.
bool is_divisible(stage_id id, const compiled_topology& compiled) {
  const graph_stage& each = compiled.actors.stages().at(id);
  if (each.plan.spread == distribution::single) return false;
  if (is_parser(each)) return true;
  if (instance_behind(compiled.actors.stages(), id)) return false;
  const bool is_of_query = std::any_of(
      compiled.plans.begin(), compiled.plans.end(),
      [&](const query_plan_text& query) { return query.query == owner_name(each.name); });
  return !is_of_query || (each.plan.spread == distribution::keyed && !each.plan.keys[0].empty());
}

/// All of a profile but the costs.
profile blank_profile(const compiled_topology& compiled) {
  const wiring& actors = compiled.actors;
  profile made{.batch_rows = compiled.options.batch_rows, .credits = compiled.options.credits};
  for (const wired_actor& actor : actors.actors()) {
    const graph_stage& of = actors.stages().at(actor.stage);
    const auto reader = instance_behind(actors.stages(), actor.stage);
    made.actors.push_back({.name = actor.name,
                           .stage = static_cast<std::uint32_t>(actor.stage),
                           .is_elastic = of.plan.spread == distribution::any && of.instances > 1,
                           .is_divisible = is_divisible(actor.stage, compiled),
                           .is_anchored = of.inputs.empty() || is_sink(of.plan),
                           .reader = reader ? actors.stages().at(*reader).name : ""});
    const instance_count count{std::string(owner_name(of.name)), is_parser(of), of.instances};
    if (made.actors.back().is_divisible &&
        std::find(made.counts.begin(), made.counts.end(), count) == made.counts.end()) {
      made.counts.push_back(count);
    }
  }
  made.placed.thread_of.resize(made.actors.size());
  for (const thread_plan& thread : compiled.threads) {
    for (const actor_id id : thread.actors) {
      made.placed.thread_of[index_of(id)] = static_cast<std::uint32_t>(made.placed.threads.size());
    }
    made.placed.threads.push_back({thread.node, thread.wait == wait_mode::spin});
  }
  return made;
}

class profiling_runner {
 public:
  profiling_runner(const compiled_topology& compiled, const benchmark_plan& plan)
      : compiled_(compiled), plan_(plan), steps_(fitted(), compiled.options) {}

  profiling_result run() && {
    if (plan_.rate > 0) {
      let_in_by_steps();
    } else {
      while (!steps_.finished() && !is_out_of_time()) take_turn();
    }
    for (const watched_source& each : sources_) {
      if (steps_.status(each.reader).doing == activity::finished) continue;
      each.control->close();
      steps_.wake(each.reader);
    }
    while (!steps_.finished()) take_turn();
    for (const watched_source& each : sources_) {
      if (each.control->is_shut()) found_.sample.push_back({each.name, each.control->passed()});
    }
    fill_profile(thread_cpu_time() - cpu_at_start_);
    return std::move(found_);
  }

 private:
  struct watched_source {
    std::string name;
    actor_id reader{};
    /// The actor whose output has the source's event time.
    actor_id order{};
    std::shared_ptr<throttle> control;
    /// The same, if it is paced.
    stepped_throttle* stepped = nullptr;
  };

  wiring fitted() {
    const wiring& actors = compiled_.actors;
    bool has_time = false;
    for (std::size_t i = 0; i < actors.actors().size(); ++i) {
      const auto id = static_cast<actor_id>(i);
      const std::string& name = actors.at(id).name;
      if (actors.at(id).incoming.empty()) {
        sources_.push_back({name, id, id});
        has_time = has_time || has_event_time(actors.stages(), name);
      } else if (actors.stage_of(id).plan.identity.role == stage_role::watermarker) {
        for (watched_source& each : sources_) {
          if (owner_name(each.name) == owner_name(name)) each.order = id;
        }
      }
    }
    for (watched_source& each : sources_) {
      const std::uint64_t end = cut_of(plan_.sample, each.name);
      if (plan_.rate > 0 && (!has_time || has_event_time(actors.stages(), each.name))) {
        auto control = std::make_shared<stepped_throttle>(end);
        each.stepped = control.get();
        each.control = std::move(control);
      } else {
        each.control = std::make_shared<throttle>(end);
      }
    }
    const auto throttle_for = [this](const stage_context& context) {
      return std::find_if(sources_.begin(), sources_.end(),
                          [&](const watched_source& each) { return each.name == context.name; })
          ->control;
    };
    return instrumented(
        actors, {throttle_for, plan_.rate > 0 ? &found_.logs : nullptr, [this] { return step_; }});
  }

  /// A moment without a core must not shrink the sample to nothing.
  bool is_out_of_time() const {
    constexpr int most_stretch = 3;
    const duration elapsed = profiling_clock::now() - started_;
    if (plan_.length == duration(0) || elapsed <= plan_.length) return false;
    return elapsed > most_stretch * plan_.length ||
           thread_cpu_time() - cpu_at_start_ > plan_.length;
  }

  void take_turn() {
    if (!steps_.turn()) std::this_thread::sleep_for(wait_for_disk);
  }

  void settle() {
    while (steps_.turn()) continue;
  }

  /// The paced sources that have more, those furthest behind first.
  std::vector<const watched_source*> sources_in_turn() const {
    std::vector<std::tuple<timestamp, std::uint64_t, const watched_source*>> ranks;
    for (const watched_source& each : sources_) {
      if (each.stepped == nullptr || steps_.status(each.reader).doing == activity::finished)
        continue;
      ranks.emplace_back(steps_.status(each.order).output_time, each.stepped->records_passed(),
                         &each);
    }
    std::sort(ranks.begin(), ranks.end());
    std::vector<const watched_source*> order;
    order.reserve(ranks.size());
    for (const auto& rank : ranks) order.push_back(std::get<2>(rank));
    return order;
  }

  /// Lets in about so many records, from the source that is furthest behind and can give them, and
  /// says how many. None means that they wait for the disk.
  std::uint64_t let_in(const std::vector<const watched_source*>& order, std::size_t records) {
    for (const watched_source* source : order) {
      stepped_throttle& control = *source->stepped;
      const std::uint64_t before = control.records_passed();
      control.allow(records);
      steps_.wake(source->reader);
      settle();
      control.allow(0);
      const std::uint64_t passed = control.records_passed() - before;
      if (passed == 0) continue;
      duration due = duration::min();
      if (step_ >= 0) {
        records_ += passed;
        due = duration(std::llround(static_cast<double>(records_) * 1e9 / plan_.rate));
        found_.due.push_back(due.count());
        ++step_;
      }
      found_.releases[source->name].push_back({control.passed(), due});
      return passed;
    }
    std::this_thread::sleep_for(wait_for_disk);
    return 0;
  }

  void lead_in() {
    settle();
    const auto has_plenty = [&](const watched_source* each) {
      return steps_.progress(each->reader) < most_lead_in_share;
    };
    for (std::uint64_t records = 0; records < lead_in_records;) {
      const auto order = sources_in_turn();
      if (order.empty() || !std::all_of(order.begin(), order.end(), has_plenty)) break;
      records += let_in(order, lead_in_step);
    }
    found_.lead_in = profiling_clock::now() - started_;
    started_ = profiling_clock::now();
    cpu_at_start_ = thread_cpu_time();
    steps_.restart_counts();
  }

  void let_in_by_steps() {
    lead_in();
    step_ = 0;
    const auto records = static_cast<std::size_t>(std::ceil(plan_.rate / most_steps_a_second));
    const auto is_complete = [&] {
      if (found_.due.empty() || plan_.length == duration(0)) return false;
      return is_out_of_time() || duration(found_.due.back()) >= plan_.length;
    };
    for (auto order = sources_in_turn(); !order.empty() && !is_complete();
         order = sources_in_turn()) {
      let_in(order, records);
    }
  }

  void fill_profile(duration cpu_time) {
    profile& costs = found_.costs = blank_profile(compiled_);
    costs.events = events_in(steps_.result());
    if (!found_.due.empty()) {
      costs.events_per_step =
          static_cast<double>(records_) / static_cast<double>(found_.due.size());
    }
    const auto events =
        static_cast<double>(std::max<std::uint64_t>(plan_.rate > 0 ? records_ : costs.events, 1));
    double total = 0;
    for (std::size_t i = 0; i < costs.actors.size(); ++i) {
      costs.actors[i].nanos = static_cast<double>(steps_.busy(static_cast<actor_id>(i)).count());
      total += costs.actors[i].nanos;
    }
    // Turns are timed by the wall clock, which also runs while another program has the core.
    costs.own_share = std::clamp(static_cast<double>(cpu_time.count()) / total, 0.05, 1.0);
    for (actor_cost& actor : costs.actors) actor.nanos *= costs.own_share / events;
    const auto& channels = compiled_.actors.channels();
    for (std::size_t i = 0; i < channels.size(); ++i) {
      const stepper::traffic& carried = steps_.carried(static_cast<channel_id>(i));
      costs.channels.push_back({static_cast<std::uint32_t>(channels[i].from),
                                static_cast<std::uint32_t>(channels[i].to),
                                static_cast<double>(carried.messages) / events,
                                static_cast<double>(carried.bytes) / events});
    }
  }

  const compiled_topology& compiled_;
  const benchmark_plan& plan_;
  profiling_result found_;
  std::vector<watched_source> sources_;
  /// The step under way, or -1 in the lead-in, and the records of all steps so far.
  std::int64_t step_ = -1;
  std::uint64_t records_ = 0;
  stepper steps_;
  profiling_clock::time_point started_ = profiling_clock::now();
  duration cpu_at_start_ = thread_cpu_time();
};

}  // namespace

std::uint64_t cut_of(const std::vector<source_cut>& sample, const std::string& source) {
  const auto found = std::find_if(sample.begin(), sample.end(),
                                  [&](const source_cut& each) { return each.source == source; });
  return found == sample.end() ? whole_input : found->bytes;
}

std::uint64_t events_in(const run_result& result) {
  std::uint64_t events = 0;
  for (const owner_report& owner : result.reports) {
    if (owner.is_source) events += owner.report.rows_read;
  }
  return events;
}

profiling_result run_profiled(const compiled_topology& compiled, const benchmark_plan& plan) {
  return profiling_runner(compiled, plan).run();
}

}  // namespace cep
