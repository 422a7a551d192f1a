#include "apps/tuning/tuner.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/flow/graph.hpp"
#include "libcep/placement/search.hpp"

namespace cep {
namespace {

/// The shares of the time budget at which the steps end. The final has what is left.
constexpr double end_of_search = 0.25;
constexpr double end_of_screening = 0.5;
constexpr double end_of_refining = 0.72;
/// With no runs to compare, the search has more of it.
constexpr double end_of_planning = 0.7;

constexpr std::uint32_t searches_of_each_profile = 3;
constexpr std::size_t places_in_screening = 9;
constexpr std::size_t places_in_final = 3;
constexpr std::size_t rounds_of_final = 9;
constexpr std::uint64_t ample_credits = 16;
constexpr std::uint64_t least_batch_rows = 256;
constexpr std::uint64_t most_batch_rows = 65'536;

/// A busy machine only ever slows a run, so of a few runs the fastest says most.
double best_run(const candidate& each) {
  return *std::min_element(each.measured.begin(), each.measured.end());
}

/// Two elastic instances on one thread do no more than a smaller number would.
bool wastes_instances(const profile& costs, const assignment& placed) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> seen;
  for (std::size_t i = 0; i < costs.actors.size(); ++i) {
    const actor_cost& actor = costs.actors[i];
    if (actor.is_elastic && !seen.emplace(actor.stage, placed.thread_of[i]).second) return true;
  }
  return false;
}

class tuner {
 public:
  tuner(sample_runner& samples, const tuning_request& request)
      : samples_(samples), request_(request) {}

  tuning_outcome run() && {
    auto given = samples_.take_profile(std::nullopt);
    if (!given) throw run_error("the time ran out before a sample was profiled; raise --budget");
    if (given->events == 0) throw run_error("the input has no rows to tune on");
    add({.costs = *given, .placed = given->placed});
    explore(*given, request_.stand_in ? end_of_planning : end_of_search);
    if (request_.stand_in) {
      choose_by_model();
    } else {
      screen_candidates();
      refine();
      run_final();
    }
    return std::move(found_);
  }

 private:
  /// Gives its index, which is that of an earlier one if they are the same.
  std::size_t add(candidate made) {
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].tried == made.tried) return i;
    }
    made.predicted = predict(made.costs, made.placed, request_.target, request_.aim);
    made.expected_here = made.predicted.nanos;
    if (request_.stand_in) {
      assignment here = made.placed;
      for (thread_seat& thread : here.threads) thread.node.clear();
      made.expected_here = predict(made.costs, here, *request_.stand_in, request_.aim).nanos;
    }
    all_.push_back(std::move(made));
    return all_.size() - 1;
  }

  /// A layout may fail where the user's own does not, as by overfilling a buffer.
  template <class Attempt>
  auto unless_it_fails(const Attempt& attempt) -> decltype(attempt()) {
    try {
      return attempt();
    } catch (const run_error& error) {
      found_.warnings.push_back(std::string("a placement was left out: ") + error.what());
      return std::nullopt;
    }
  }

  std::optional<profile> profile_of(const layout& tried) {
    return unless_it_fails([&] { return samples_.take_profile(tried); });
  }

  /// The hosts of the anchored actors in the given topology, by their names.
  std::map<std::string, std::string> given_hosts() const {
    const candidate& given = all_.front();
    std::map<std::string, std::string> hosts;
    for (std::size_t i = 0; i < given.costs.actors.size(); ++i) {
      const actor_cost& actor = given.costs.actors[i];
      if (actor.is_anchored)
        hosts[actor.name] = given.placed.threads[given.placed.thread_of[i]].node;
    }
    return hosts;
  }

  /// The ways to place the anchored actors. The instances of a source that the topology has put on
  /// no node may also take the hosts in turn. That needs a plan, since a node cannot cut a sample.
  std::vector<std::map<std::string, std::string>> anchorings() const {
    std::vector ways{given_hosts()};
    auto spread = ways.front();
    const std::vector<actor_cost>& actors = all_.front().costs.actors;
    std::set<std::string_view> placed;
    for (const auto& [name, node] : ways.front()) {
      if (!node.empty()) placed.insert(owner_name(name));
    }
    const std::vector<std::string>& hosts = request_.target.hosts;
    std::map<std::string_view, std::size_t> turns;
    for (const actor_cost& each : actors) {
      if (each.reader != each.name || placed.contains(owner_name(each.name))) continue;
      spread[each.name] = hosts[turns[owner_name(each.name)]++ % hosts.size()];
    }
    if (request_.stand_in && spread != ways.front()) ways.insert(ways.begin(), std::move(spread));
    return ways;
  }

  /// Each actor's host to begin with: that of its instance's reader, or else of its owner.
  static std::vector<std::string> homes_in(const profile& costs,
                                           const std::map<std::string, std::string>& anchors) {
    std::vector<std::string> homes;
    for (const actor_cost& each : costs.actors) {
      const auto anchor =
          anchors.find(each.reader.empty() ? std::string(owner_name(each.name)) : each.reader);
      homes.push_back(anchor == anchors.end() ? "" : anchor->second);
    }
    return homes;
  }

  /// The kernel often keeps threads that wake each other on one core, which would blur the
  /// screening.
  layout pinned(layout tried) const {
    const auto& numbers = request_.core_numbers;
    const bool is_here =
        !request_.stand_in &&
        std::all_of(tried.threads.begin(), tried.threads.end(),
                    [](const layout_thread& each) { return each.seat.node.empty(); });
    if (!is_here || tried.threads.size() < 2 || tried.threads.size() > numbers.size()) return tried;
    for (std::size_t i = 0; i < tried.threads.size(); ++i) tried.threads[i].core = numbers[i];
    return tried;
  }

  void place(const profile& costs, double until) {
    for (const auto& anchors : anchorings()) place(costs, homes_in(costs, anchors), until);
  }

  void place(const profile& costs, std::vector<std::string> homes, double until) {
    search_limits limits{.home_of = std::move(homes), .effort = request_.effort};
    const bool may_spin = request_.aim.goal == tuning_goal::latency && request_.target.cores > 1;
    for (; limits.seed < searches_of_each_profile; ++limits.seed) {
      if (samples_.time_used() > (limits.seed == 0 ? 0.9 : until)) return;
      hardware machine = request_.target;
      limits.spins = may_spin && limits.seed != 1;
      // Whatever waits for input needs a core that no thread spins on.
      if (limits.spins) --machine.cores;
      const assignment placed = search_placement(costs, machine, request_.aim, limits);
      if (!wastes_instances(costs, placed)) add({pinned(layout_of(costs, placed)), costs, placed});
    }
  }

  void explore(const profile& given, double until) {
    layout shape{given.counts, given.batch_rows, given.credits};
    for (instance_count& each : shape.counts) each.count = 1;
    const auto undivided = shape.counts == given.counts ? given : profile_of(shape);
    place(given, until);
    if (!undivided) return;
    if (shape.counts != given.counts) place(*undivided, until);
    const hardware& target = request_.target;
    std::vector<std::vector<instance_count>> seen{given.counts};
    // The other hosts may not be worth their links.
    for (const std::size_t hosts : {std::size_t{1}, target.share_cores ? 1 : target.hosts.size()}) {
      for (const auto& counts : promising_counts(*undivided, hosts * target.cores)) {
        if (std::count(seen.begin(), seen.end(), counts) > 0 || samples_.time_used() > until)
          continue;
        shape.counts = seen.emplace_back(counts);
        if (const auto costs = profile_of(shape)) place(*costs, until);
      }
    }
  }

  /// False if there is no figure.
  bool measure(std::size_t index) {
    const auto attempt = [&] { return samples_.measure(all_[index].tried); };
    const auto run = index == 0 ? attempt() : unless_it_fails(attempt);
    if (!run) return false;
    if (found_.output_hash.empty()) found_.output_hash = run->output_hash;
    found_.output_bytes = run->output_bytes;
    if (run->output_hash != found_.output_hash) {
      throw run_error(
          fmt::format("two runs on the same sample gave different output (hashes {} "
                      "and {}), so nothing was chosen",
                      found_.output_hash, run->output_hash));
    }
    if (request_.aim.goal == tuning_goal::throughput) {
      all_[index].measured.push_back(1e9 / run->events_per_second());
      return true;
    }
    const latency_figures& waits = request_.target.hosts.size() > 1 && !request_.stand_in
                                       ? run->result_latency
                                       : run->row_latency;
    if (waits.samples == 0) throw run_error("no row of the sample could be timed; raise --rate");
    all_[index].measured.push_back(waits.median);
    return true;
  }

  /// The candidates other than the given one that pass, those with the least figure first.
  template <class Passes, class Figure>
  std::vector<std::size_t> ranked(const Passes& passes, const Figure& figure) const {
    std::vector<std::size_t> order;
    for (std::size_t i = 1; i < all_.size(); ++i) {
      if (passes(all_[i])) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
      return figure(all_[left]) < figure(all_[right]);
    });
    return order;
  }

  std::vector<std::size_t> by_prediction() const {
    return ranked([](const candidate&) { return true; },
                  [](const candidate& each) { return each.predicted.nanos; });
  }

  std::vector<std::size_t> by_measurement() const {
    return ranked([](const candidate& each) { return !each.measured.empty(); }, best_run);
  }

  void choose_by_model() {
    const std::vector<std::size_t> order = by_prediction();
    if (order.empty()) return;
    // Of those that the model cannot tell apart, the one that takes the fewest cores.
    std::size_t best = order.front();
    for (const std::size_t index : order) {
      if (all_[index].predicted.nanos <= 1.02 * all_[order.front()].predicted.nanos &&
          all_[index].placed.threads.size() < all_[best].placed.threads.size()) {
        best = index;
      }
    }
    if (all_[best].predicted.nanos < all_.front().predicted.nanos) found_.winner = best;
    all_.front().is_finalist = all_[best].is_finalist = true;
    for (std::size_t round = 0; round < 3; ++round) {
      if (!measure(0) || !measure(best)) return;
    }
  }

  /// The best of each number of instances go first, since profiles are noisier than the model.
  void screen_candidates() {
    std::vector<std::size_t> field;
    std::vector<std::size_t> reserves;
    for (const std::size_t index : by_prediction()) {
      const bool is_first = std::none_of(field.begin(), field.end(), [&](std::size_t other) {
        return all_[other].costs.counts == all_[index].costs.counts;
      });
      (is_first ? field : reserves).push_back(index);
    }
    field.insert(field.end(), reserves.begin(), reserves.end());
    field.resize(std::min(field.size(), places_in_screening));
    measure(0);
    for (const std::size_t index : field) {
      if (index == field.front() || samples_.time_used() < end_of_screening) measure(index);
    }
    for (const std::size_t places : {std::size_t{6}, std::size_t{3}}) {
      field = by_measurement();
      field.resize(std::min(field.size(), places));
      for (const std::size_t index : field) {
        if (samples_.time_used() < end_of_screening) measure(index);
      }
    }
  }

  /// Runs the leader with one change, and says whether that takes the lead.
  template <class Change>
  bool try_change(const Change& change) {
    const std::vector<std::size_t> order = by_measurement();
    if (order.empty() || samples_.time_used() > end_of_refining) return false;
    const candidate& leader = all_[order.front()];
    candidate changed{leader.tried, leader.costs, leader.placed};
    layout& tried = changed.tried.value();
    change(tried);
    if (changed.tried == leader.tried) return false;
    if (tried.batch_rows != changed.costs.batch_rows) {
      auto costs = profile_of(tried);
      if (!costs) return false;
      changed.costs = *std::move(costs);
    }
    const std::size_t index = add(std::move(changed));
    if (!measure(index)) return false;
    if (best_run(all_[index]) < 1.1 * best_run(all_[order.front()])) measure(index);
    return by_measurement().front() == index;
  }

  /// The model knows too little of caches and schedulers to settle these.
  void refine() {
    try_change([](layout& tried) {
      for (layout_thread& thread : tried.threads) thread.core.reset();
    });
    if (request_.aim.goal == tuning_goal::throughput) {
      const auto halve = [](layout& tried) {
        if (tried.batch_rows > least_batch_rows) tried.batch_rows /= 2;
      };
      const auto twice = [](layout& tried) {
        if (tried.batch_rows < most_batch_rows) tried.batch_rows *= 2;
      };
      try_change([](layout& tried) { tried.credits = std::max(tried.credits, ample_credits); });
      bool has_shrunk = false;
      while (try_change(halve)) has_shrunk = true;
      while (!has_shrunk && try_change(twice)) continue;
    }
  }

  /// Those that lead were picked for their luck too, so they start afresh, in turn with the given.
  void run_final() {
    std::vector<std::size_t> field = by_measurement();
    field.resize(std::min(field.size(), places_in_final));
    if (all_.front().measured.empty()) return;
    field.insert(field.begin(), 0);
    std::size_t rounds = 0;
    for (bool is_whole = true; is_whole && rounds < rounds_of_final; rounds += is_whole ? 1 : 0) {
      std::size_t ran = 0;
      const auto turn = [&](std::size_t place) { return field[(place + rounds) % field.size()]; };
      while (ran < field.size() && measure(turn(ran))) ++ran;
      is_whole = ran == field.size();
      for (std::size_t i = 0; !is_whole && i < ran; ++i) all_[turn(i)].measured.pop_back();
    }
    for (const std::size_t index : field) {
      auto& runs = all_[index].measured;
      if (rounds >= 3) runs.erase(runs.begin(), runs.end() - static_cast<std::ptrdiff_t>(rounds));
      all_[index].is_finalist = true;
      if (summarise(runs).median < summarise(all_[found_.winner].measured).median) {
        found_.winner = index;
      }
    }
  }

  sample_runner& samples_;
  const tuning_request& request_;
  tuning_outcome found_;
  std::vector<candidate>& all_ = found_.candidates;
};

}  // namespace

tuning_outcome tune(sample_runner& samples, const tuning_request& request) {
  return tuner(samples, request).run();
}

}  // namespace cep
