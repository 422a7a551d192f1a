#include "libcep/placement/cost_model.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cep {
namespace {

/// Shares one unit of work among workers who have `loads` already and would each take `costs` for
/// all of it, so that the last ends as early as can be.
std::vector<double> fill_evenly(const std::vector<double>& loads,
                                const std::vector<double>& costs) {
  std::vector<std::size_t> order(loads.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::size_t left, std::size_t right) { return loads[left] < loads[right]; });
  double level = 0;
  double speed = 0;
  double head_start = 0;
  for (const std::size_t worker : order) {
    if (speed > 0 && level <= loads[worker]) break;
    speed += 1 / costs[worker];
    head_start += loads[worker] / costs[worker];
    level = (1 + head_start) / speed;
  }
  std::vector<double> shares(loads.size());
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] = std::max(level - loads[i], 0.0) / costs[i];
  }
  return shares;
}

class estimate {
 public:
  estimate(const profile& costs, const assignment& placed, const hardware& machine)
      : costs_(costs), placed_(placed), machine_(machine), loads_(placed.threads.size()) {
    for (const thread_seat& thread : placed.threads) {
      const auto host = std::find(machine.hosts.begin(), machine.hosts.end(), thread.node);
      host_of_.push_back(static_cast<std::size_t>(host - machine.hosts.begin()));
    }
    // One more, for any node that the machine does not list.
    sent_.resize(machine.hosts.size() + 1);
    received_.resize(sent_.size());
    add_fixed_work();
    for (std::size_t first = 0, end = 0; first < costs.actors.size(); first = end) {
      end = first + 1;
      while (end < costs.actors.size() && costs.actors[end].stage == costs.actors[first].stage)
        ++end;
      if (costs.actors[first].is_elastic) add_elastic_work(first, end);
    }
  }

  /// The busiest thread, host or network sets the pace.
  double nanos_per_event() const {
    std::vector<double> host_loads(sent_.size());
    double slowest = 0;
    for (std::size_t thread = 0; thread < loads_.size(); ++thread) {
      slowest = std::max(slowest, loads_[thread]);
      host_loads[machine_.share_cores ? 0 : host_of_[thread]] += loads_[thread];
    }
    for (std::size_t host = 0; host < host_loads.size(); ++host) {
      slowest = std::max(slowest, host_loads[host] / static_cast<double>(machine_.cores));
      if (machine_.share_cores) continue;
      slowest =
          std::max(slowest, std::max(sent_[host], received_[host]) * machine_.network_per_byte);
    }
    return slowest;
  }

  /// Follows one step's rows through the actors, each thread doing one thing at a time.
  double latency(double rate) const {
    const double events = costs_.events_per_step;
    std::vector<double> free_at(loads_.size());
    std::vector<double> done(costs_.actors.size());
    auto channel = costs_.channels.begin();
    for (std::uint32_t actor = 0; actor < done.size(); ++actor) {
      const std::uint32_t thread = placed_.thread_of[actor];
      const double wake = placed_.threads[thread].spins ? 0 : machine_.wake_delay;
      double ready = wake;
      double work = costs_.actors[actor].nanos;
      for (; channel != costs_.channels.end() && channel->to == actor; ++channel) {
        const bool crosses = placed_.thread_of[channel->from] != thread;
        // A channel that is silent in most steps delays few rows.
        const double use = std::min(channel->messages * events, 1.0);
        const double hop = crosses ? link_of(*channel).delay + wake : 0;
        ready = std::max(ready, done[channel->from] + use * hop);
        work += 2 * cost_at_one_end(*channel);
      }
      done[actor] = free_at[thread] = std::max(ready, free_at[thread]) + work * events;
    }
    // Past saturation, steps merge into larger batches that cost less, so a wait is not endless.
    const double busy = nanos_per_event() * rate / 1e9;
    return *std::max_element(done.begin(), done.end()) * (1 + busy);
  }

  const std::vector<double>& loads() const { return loads_; }

 private:
  const link_cost& link_of(const channel_traffic& channel) const {
    const std::uint32_t from = placed_.thread_of[channel.from];
    const std::uint32_t to = placed_.thread_of[channel.to];
    if (from == to) return machine_.within_thread;
    return host_of_[from] == host_of_[to] ? machine_.between_threads : machine_.between_hosts;
  }

  double cost_at_one_end(const channel_traffic& channel) const {
    const link_cost& link = link_of(channel);
    return channel.messages * link.per_message + channel.bytes * link.per_byte;
  }

  void add_traffic(const channel_traffic& channel, double times) {
    const std::uint32_t from = placed_.thread_of[channel.from];
    const std::uint32_t to = placed_.thread_of[channel.to];
    const double cost = cost_at_one_end(channel) * times;
    loads_[from] += cost;
    loads_[to] += cost;
    if (host_of_[from] == host_of_[to]) return;
    sent_[host_of_[from]] += channel.bytes * times;
    received_[host_of_[to]] += channel.bytes * times;
  }

  void add_fixed_work() {
    const auto& actors = costs_.actors;
    for (std::size_t i = 0; i < actors.size(); ++i) {
      if (!actors[i].is_elastic) loads_[placed_.thread_of[i]] += actors[i].nanos;
    }
    for (const channel_traffic& channel : costs_.channels) {
      const bool is_fixed = !actors[channel.from].is_elastic && !actors[channel.to].is_elastic;
      if (is_fixed) add_traffic(channel, 1);
    }
  }

  /// The instances were profiled with equal shares of the work; here each takes what it has time
  /// for. Two on one thread do no more than one.
  void add_elastic_work(std::size_t first, std::size_t end) {
    const std::size_t count = end - first;
    const auto instances = static_cast<double>(count);
    const auto for_each_channel = [&](const auto& action) {
      for (const channel_traffic& channel : costs_.channels) {
        if (channel.to >= first && channel.to < end) action(channel, channel.to - first);
        if (channel.from >= first && channel.from < end) action(channel, channel.from - first);
      }
    };
    double work = 1e-9;
    for (std::size_t i = first; i < end; ++i) work += costs_.actors[i].nanos;
    std::vector<double> alone(count, work);
    for_each_channel([&](const channel_traffic& channel, std::size_t instance) {
      const bool is_local = placed_.thread_of[channel.from] == placed_.thread_of[channel.to];
      alone[instance] += cost_at_one_end(channel) * instances * (is_local ? 2 : 1);
    });
    std::vector<double> neighbours(loads_.size());
    for (std::size_t i = first; i < end; ++i) ++neighbours[placed_.thread_of[i]];
    std::vector<double> before(count);
    for (std::size_t i = 0; i < count; ++i) {
      before[i] = loads_[placed_.thread_of[first + i]];
      alone[i] *= neighbours[placed_.thread_of[first + i]];
    }
    const std::vector<double> shares = fill_evenly(before, alone);
    for (std::size_t i = 0; i < count; ++i)
      loads_[placed_.thread_of[first + i]] += shares[i] * work;
    for_each_channel([&](const channel_traffic& channel, std::size_t instance) {
      add_traffic(channel, shares[instance] * instances);
    });
  }

  const profile& costs_;
  const assignment& placed_;
  const hardware& machine_;
  std::vector<std::size_t> host_of_;
  std::vector<double> loads_;
  /// Bytes for each event, by host.
  std::vector<double> sent_;
  std::vector<double> received_;
};

}  // namespace

prediction predict(const profile& costs, const assignment& placed, const hardware& machine,
                   const objective& aim) {
  const estimate found(costs, placed, machine);
  return {aim.goal == tuning_goal::latency ? found.latency(aim.rate) : found.nanos_per_event(),
          found.loads()};
}

}  // namespace cep
