#include "libcep/placement/default_placement.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "libcep/operators/source/instances/source_instances.hpp"

namespace cep {
namespace {

/// Waking a thread takes about 30 us, which is this many nanoseconds for each row of a full batch.
/// Less work than that is not worth a thread, nor a step to another one.
constexpr double wake_cost = 4;

/// Costs are guesses. A thread is given fixed work up to this share of an even load, so that a low
/// guess does not make it the bottleneck; actors that take work as they have time fill the rest.
constexpr double fixed_share = 0.75;

constexpr double capacity_step = 1.05;

double load_of(const wiring& actors, actor_id id) {
  const graph_stage& of = actors.stage_of(id);
  return of.plan.cost > 0 ? std::min(of.plan.cost, 1e12) / of.instances : 0;
}

/// Whether the actor gets only the work that it has time for.
bool is_elastic(const wiring& actors, actor_id id) {
  const graph_stage& of = actors.stage_of(id);
  return of.plan.spread == distribution::any && of.instances > 1;
}

/// A placement in the making. It is copied to try a capacity.
class packing {
 public:
  packing(const wiring& actors, std::size_t cores, placement named)
      : actors_(&actors),
        named_count_(named.size()),
        threads_(std::move(named)),
        thread_of_(actors.actors().size()) {
    const auto on_node = [](const thread_plan& thread) { return !thread.node.empty(); };
    first_local_ = static_cast<std::size_t>(
        std::stable_partition(threads_.begin(), threads_.end(), on_node) - threads_.begin());
    first_open_ = first_local_ + cores > named_count_ ? named_count_ : first_local_;
    threads_.resize(std::max(named_count_, first_local_ + cores));
    loads_.resize(threads_.size());
    for (std::size_t thread = 0; thread < named_count_; ++thread) {
      for (const actor_id id : std::exchange(threads_[thread].actors, {})) put(id, thread);
    }
  }

  /// A part with one instance, such as reader.order, runs where the user put its owner. On a node,
  /// every part does. The steps of a query that one instance of a source feeds are parts of that.
  void keep_parts_with_named_owners() {
    for (const actor_id id : unplaced()) {
      const distribution spread = actors_->stage_of(id).plan.spread;
      const bool is_single =
          spread == distribution::single || (spread == distribution::keyed && instance_of(id));
      const std::size_t homes = is_single ? named_count_ : first_local_;
      if (homes == 0) continue;
      const auto home = owner_thread(id);
      if (home && *home < homes) put(id, *home);
    }
  }

  /// No packing can put less than this on its busiest thread, or would gain by it.
  double least_capacity() const {
    double heaviest = wake_cost;
    double fixed = 0;
    double elastic = 0;
    for (std::size_t thread = first_open_; thread < loads_.size(); ++thread)
      fixed += loads_[thread];
    for (const actor_id id : unplaced()) {
      const double load = load_of(*actors_, id);
      if (is_elastic(*actors_, id)) {
        elastic += load;
      } else {
        fixed += load;
        heaviest = std::max(heaviest, load);
      }
    }
    const auto open = static_cast<double>(threads_.size() - first_open_);
    return std::max({heaviest, fixed / open, fixed_share * (fixed + elastic) / open});
  }

  /// Places the actors that are not elastic; false if they need more than `capacity` a thread.
  bool pack_fixed(double capacity) {
    for (const actor_id id : unplaced()) {
      if (is_elastic(*actors_, id)) continue;
      auto thread = thread_for_all_the_rest(id, capacity);
      if (!thread) thread = thread_with_room(id, load_with_fellows(id), capacity);
      if (!thread) thread = thread_with_room(id, load_of(*actors_, id), capacity);
      if (!thread) return false;
      put(id, *thread);
    }
    return true;
  }

  /// Keeps the elastic instances of a stage apart, since two on one thread do no more than one.
  void spread_elastic() {
    for (const actor_id id : unplaced()) {
      const auto rank = [&](std::size_t thread) {
        const auto& there = threads_[thread].actors;
        const auto siblings = std::count_if(there.begin(), there.end(), [&](actor_id other) {
          return actors_->at(other).stage == actors_->at(id).stage;
        });
        return std::tuple(siblings, thread < first_open_, loads_[thread]);
      };
      put(id, best_thread(first_local_, rank));
    }
  }

  placement finish() && {
    std::rotate(threads_.begin(), threads_.begin() + static_cast<std::ptrdiff_t>(first_local_),
                threads_.end());
    std::erase_if(threads_, [](const thread_plan& thread) { return thread.actors.empty(); });
    std::size_t made = 0;
    for (thread_plan& thread : threads_) {
      if (thread.name.empty()) thread.name = "auto." + std::to_string(made++);
      std::sort(thread.actors.begin(), thread.actors.end());
    }
    return std::move(threads_);
  }

 private:
  void put(actor_id id, std::size_t thread) {
    threads_[thread].actors.push_back(id);
    thread_of_[index_of(id)] = thread;
    loads_[thread] += load_of(*actors_, id);
  }

  std::vector<actor_id> unplaced() const {
    std::vector<actor_id> ids;
    for (std::size_t i = 0; i < thread_of_.size(); ++i) {
      if (!thread_of_[i]) ids.push_back(static_cast<actor_id>(i));
    }
    return ids;
  }

  std::optional<stage_id> instance_of(actor_id id) const {
    return instance_behind(actors_->stages(), actors_->at(id).stage);
  }

  /// The thread of its instance's reader, or else of the stage that has the owner's own name, if it
  /// has one yet.
  std::optional<std::size_t> owner_thread(actor_id part) const {
    if (const auto reader = instance_of(part))
      return thread_of_[index_of(actors_->sources_of(*reader).front())];
    const std::string_view owner = owner_name(actors_->at(part).name);
    for (std::size_t i = 0; i < thread_of_.size(); ++i) {
      if (thread_of_[i] && actors_->stage_of(static_cast<actor_id>(i)).name == owner) {
        return thread_of_[i];
      }
    }
    return std::nullopt;
  }

  /// The light actors that read the same stream as this light one does first, itself included. On
  /// one thread, they have the stream's rows cross between cores once.
  std::vector<actor_id> fellows(actor_id id) const {
    const auto is_light = [&](actor_id each) {
      return load_of(*actors_, each) <= wake_cost && !is_elastic(*actors_, each);
    };
    if (actors_->at(id).incoming.empty() || !is_light(id)) return {id};
    const channel& first = actors_->at(actors_->at(id).incoming.front());
    std::vector<actor_id> found;
    for (const channel_id link : actors_->at(first.from).outgoing) {
      const channel& other = actors_->at(link);
      if (other.output == first.output && is_light(other.to)) found.push_back(other.to);
    }
    return found;
  }

  double load_with_fellows(actor_id id) const {
    double load = 0;
    for (const actor_id each : fellows(id)) {
      if (!thread_of_[index_of(each)]) load += load_of(*actors_, each);
    }
    return load;
  }

  /// Text is parsed most cheaply on the core that read it. So what follows the parsers leaves that
  /// core to them, if one empty thread can take all of it.
  std::optional<std::size_t> thread_for_all_the_rest(actor_id id, double capacity) const {
    const auto& inputs = actors_->at(id).incoming;
    if (inputs.empty()) return std::nullopt;
    const actor_id producer = actors_->at(inputs.front()).from;
    if (!is_elastic(*actors_, producer) ||
        owner_name(actors_->at(producer).name) != owner_name(actors_->at(id).name))
      return std::nullopt;
    double rest = 0;
    for (const actor_id each : unplaced()) {
      if (!is_elastic(*actors_, each)) rest += load_of(*actors_, each);
    }
    for (std::size_t thread = first_open_; thread < threads_.size() && rest <= capacity; ++thread) {
      if (threads_[thread].actors.empty()) return thread;
    }
    return std::nullopt;
  }

  /// Threads that the actor would like to be on, best first: that of the instance before it, its
  /// first fellow's, those of the actors that it reads, and its owner's.
  std::vector<std::optional<std::size_t>> neighbours(actor_id id) const {
    const wired_actor& actor = actors_->at(id);
    std::vector<std::optional<std::size_t>> threads;
    if (actor.instance > 0) threads.push_back(thread_of_[index_of(id) - 1]);
    threads.push_back(thread_of_[index_of(fellows(id).front())]);
    for (const channel_id link : actor.incoming) {
      threads.push_back(thread_of_[index_of(actors_->at(link).from)]);
    }
    threads.push_back(owner_thread(id));
    return threads;
  }

  std::optional<std::size_t> thread_with_room(actor_id id, double load, double capacity) const {
    for (const auto& near : neighbours(id)) {
      if (near && *near >= first_open_ && loads_[*near] + load <= capacity + wake_cost) return near;
    }
    const auto lacks_room = [&](std::size_t thread) { return loads_[thread] + load > capacity; };
    const std::size_t best = best_thread(first_open_, [&](std::size_t thread) {
      return std::tuple(lacks_room(thread), threads_[thread].actors.empty(), loads_[thread]);
    });
    return lacks_room(best) ? std::nullopt : std::optional(best);
  }

  template <class Rank>
  std::size_t best_thread(std::size_t first, const Rank& rank) const {
    std::size_t best = first;
    auto best_rank = rank(best);
    for (std::size_t thread = first + 1; thread < threads_.size(); ++thread) {
      if (const auto other = rank(thread); other < best_rank) {
        best = thread;
        best_rank = other;
      }
    }
    return best;
  }

  const wiring* actors_;
  std::size_t named_count_;
  /// Fixed work goes to the threads from this one on, so named ones are left alone while they can
  /// be.
  std::size_t first_open_ = 0;
  /// The threads before this one are on nodes, which get only what the user gives them.
  std::size_t first_local_ = 0;
  placement threads_;
  std::vector<double> loads_;
  std::vector<std::optional<std::size_t>> thread_of_;
};

}  // namespace

placement default_placement(const wiring& actors, std::size_t cores, placement named) {
  packing start(actors, std::max<std::size_t>(cores, 1), std::move(named));
  start.keep_parts_with_named_owners();
  double capacity = start.least_capacity();
  packing attempt = start;
  while (!attempt.pack_fixed(capacity)) {
    attempt = start;
    capacity *= capacity_step;
  }
  attempt.spread_elastic();
  return std::move(attempt).finish();
}

}  // namespace cep
