#include "libcep/placement/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "libcep/flow/graph.hpp"

namespace cep {
namespace {

/// The cost of the dearest stage that this count divides.
double divided_cost(const profile& undivided, const instance_count& count) {
  double most = 0;
  for (const actor_cost& actor : undivided.actors) {
    if (actor.is_divisible && owner_name(actor.name) == count.owner) {
      most = std::max(most, actor.nanos);
    }
  }
  return most;
}

assignment tidied(const assignment& placed) {
  constexpr auto unseen = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> numbers(placed.threads.size(), unseen);
  assignment tidy;
  for (const std::uint32_t thread : placed.thread_of) {
    if (numbers[thread] == unseen) {
      numbers[thread] = static_cast<std::uint32_t>(tidy.threads.size());
      tidy.threads.push_back(placed.threads[thread]);
    }
    tidy.thread_of.push_back(numbers[thread]);
  }
  return tidy;
}

class annealer {
 public:
  annealer(profile costs, const hardware& machine, const objective& aim,
           const search_limits& limits)
      : costs_(std::move(costs)),
        machine_(machine),
        aim_(aim),
        limits_(limits),
        dice_(limits.seed) {
    if (limits.seed != 0) {
      for (actor_cost& actor : costs_.actors) actor.nanos *= 0.75 + 0.5 * chance();
    }
    per_host_ = std::min(machine.cores, costs_.actors.size());
    for (const std::string& host : machine.hosts) {
      now_.threads.insert(now_.threads.end(), per_host_, {host, limits.spins});
    }
    start();
  }

  assignment search() && {
    const std::size_t size = costs_.actors.size() + costs_.channels.size() + now_.threads.size();
    const std::size_t steps = now_.threads.size() == 1 ? 0 : limits_.effort / size;
    double score = judge();
    double best_score = score;
    std::vector<std::uint32_t> best = now_.thread_of;
    for (std::size_t step = 0; step < steps; ++step) {
      const double cooled = static_cast<double>(step) / static_cast<double>(steps);
      const double heat = 0.05 * std::pow(1e-4, cooled);
      std::vector<std::uint32_t> before = now_.thread_of;
      change();
      const double changed = judge();
      if (changed > score && chance() >= std::exp((1 - changed / score) / heat)) {
        now_.thread_of = std::move(before);
        continue;
      }
      score = changed;
      if (score >= best_score) continue;
      best_score = score;
      best = now_.thread_of;
    }
    now_.thread_of = std::move(best);
    return tidied(now_);
  }

 private:
  double chance() { return static_cast<double>(dice_()) / 0x1p32; }
  std::uint32_t pick(std::size_t count) { return static_cast<std::uint32_t>(dice_() % count); }

  /// For throughput, the first host's threads get equal stretches of the graph, and each an elastic
  /// instance. For latency, one thread gets it all.
  void start() {
    double total = 1e-9;
    for (const actor_cost& actor : costs_.actors) total += actor.is_elastic ? 0 : actor.nanos;
    double before = 0;
    std::size_t elastic = 0;
    for (std::size_t i = 0; i < costs_.actors.size(); ++i) {
      const actor_cost& actor = costs_.actors[i];
      auto thread = static_cast<std::size_t>(before / total * static_cast<double>(per_host_));
      if (actor.is_elastic) thread = elastic++ % per_host_;
      if (aim_.goal == tuning_goal::latency) thread = 0;
      before += actor.is_elastic ? 0 : actor.nanos;
      const auto& hosts = machine_.hosts;
      const auto host = std::find(hosts.begin(), hosts.end(), limits_.home_of[i]) - hosts.begin();
      now_.thread_of.push_back(static_cast<std::uint32_t>(
          static_cast<std::size_t>(host) * per_host_ + std::min(thread, per_host_ - 1)));
    }
  }

  /// Only the busiest thread counts for the prediction, which leaves most changes without effect.
  /// The other terms lead across those plateaus, towards even loads, less traffic and fewer
  /// threads.
  double judge() const {
    const prediction found = predict(costs_, now_, machine_, aim_);

    double total = 0;
    double peaks = 0;
    double used = 0;
    for (const double load : found.loads) {
      total += load;
      peaks += load * load * load * load;
      used += load > 0 ? 1 : 0;
    }
    if (aim_.goal == tuning_goal::latency) return found.nanos * (1 + 0.03 * used);
    return found.nanos * (1 + 0.001 * used) + 0.1 * std::sqrt(std::sqrt(peaks)) +
           0.3 * total / static_cast<double>(found.loads.size());
  }

  void move(std::size_t actor, std::uint32_t thread) {
    if (costs_.actors[actor].is_anchored && now_.threads[thread].node != limits_.home_of[actor]) {
      return;
    }
    now_.thread_of[actor] = thread;
  }

  /// Moves an actor with all that it feeds on its thread, since each alone would cut a channel.
  void move_branch(std::uint32_t root, std::uint32_t thread) {
    const std::uint32_t from = now_.thread_of[root];
    std::vector<bool> goes(costs_.actors.size());
    goes[root] = true;
    for (const channel_traffic& channel : costs_.channels) {
      if (goes[channel.from] && now_.thread_of[channel.to] == from) goes[channel.to] = true;
    }
    for (std::size_t actor = 0; actor < goes.size(); ++actor) {
      if (goes[actor]) move(actor, thread);
    }
  }

  void change() {
    const std::uint32_t actor = pick(costs_.actors.size());
    const std::uint32_t thread = pick(now_.threads.size());
    const std::uint32_t kind = pick(8);
    if (kind < 3 || costs_.channels.empty()) return move(actor, thread);
    if (kind == 3) return move_branch(actor, thread);
    if (kind < 6) {
      const std::uint32_t other = pick(costs_.actors.size());
      const std::uint32_t left = now_.thread_of[actor];
      move(actor, now_.thread_of[other]);
      return move(other, left);
    }
    const channel_traffic& channel = costs_.channels[pick(costs_.channels.size())];
    if (kind == 6) return move(channel.to, now_.thread_of[channel.from]);
    move(channel.from, now_.thread_of[channel.to]);
  }

  profile costs_;
  const hardware& machine_;
  const objective& aim_;
  const search_limits& limits_;
  std::mt19937 dice_;
  std::size_t per_host_ = 1;
  assignment now_;
};

}  // namespace

std::vector<std::vector<instance_count>> promising_counts(const profile& undivided,
                                                          std::size_t cores) {
  const auto most = static_cast<double>(std::min<std::size_t>(cores, 256));
  double total = 1e-9;
  double indivisible = 0;
  for (const actor_cost& actor : undivided.actors) {
    total += actor.nanos;
    if (!actor.is_divisible) indivisible = std::max(indivisible, actor.nanos);
  }
  // No thread need do less than this, so nothing need be cut much finer.
  const double pace = std::max(total / most, indivisible);
  std::vector<std::vector<instance_count>> found;
  for (const auto& [parsers, instances] :
       {std::pair(4.0, 1.0), {4.0, 0.0}, {4.0, 4.0}, {1.0, 1.0}, {2.0, 2.0}}) {
    std::vector<instance_count> counts = undivided.counts;
    for (instance_count& each : counts) {
      const double pieces =
          divided_cost(undivided, each) / pace * (each.of_parsers ? parsers : instances);
      each.count = static_cast<std::uint32_t>(std::clamp(std::ceil(pieces), 1.0, most));
    }
    if (counts != undivided.counts &&
        std::find(found.begin(), found.end(), counts) == found.end()) {
      found.push_back(std::move(counts));
    }
  }
  return found;
}

assignment search_placement(const profile& costs, const hardware& machine, const objective& aim,
                            const search_limits& limits) {
  return annealer(costs, machine, aim, limits).search();
}

}  // namespace cep
