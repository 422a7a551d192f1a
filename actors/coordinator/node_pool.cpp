#include "actors/coordinator/node_pool.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/sink_role.hpp"

namespace cep {
namespace {

constexpr std::chrono::milliseconds shortest_pause(2);
constexpr std::chrono::milliseconds longest_pause(250);
/// Nodes that are started together with the run are not worth a warning.
constexpr std::chrono::seconds silent_wait(1);
constexpr std::string_view node_loss_start = "lost the node ";

bool touches_the_outside(const wiring& actors, actor_id id) {
  const graph_stage& of = actors.stage_of(id);
  return of.inputs.empty() || is_sink(of.plan);
}

}  // namespace

std::vector<missing_node> await_nodes(
    node_pool& nodes, const cluster_plan& plan, const std::set<std::string>& needed,
    const std::function<void(const std::string&)>& warn,
    const std::function<bool(const std::vector<missing_node>&, duration waited)>& gives_up) {
  const auto start = std::chrono::steady_clock::now();
  std::set<std::string> warned_of;
  for (auto pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
    std::vector<missing_node> missing;
    for (const node_plan& node : plan.nodes) {
      if (!needed.contains(node.name)) continue;
      if (auto reason = nodes.admit(plan, node)) missing.push_back({node, *std::move(reason)});
    }
    const duration waited = std::chrono::steady_clock::now() - start;
    if (missing.empty() || gives_up(missing, waited)) return missing;
    for (const auto& [node, reason] : missing) {
      if (waited < silent_wait || !warned_of.insert(node.name).second) continue;
      warn(fmt::format("waiting for {}: {}", describe(node), reason));
    }
    std::this_thread::sleep_for(pause);
  }
}

std::string describe(const node_plan& node) {
  return fmt::format("the node {} at {}", in_quotes(node.name), node.address.text());
}

std::string loss_of(const std::string& node) {
  return std::string(node_loss_start) + in_quotes(node);
}

bool names_a_node(std::string_view loss) { return loss.starts_with(node_loss_start); }

std::set<std::string> nodes_in(const placement& threads) {
  std::set<std::string> names;
  for (const thread_plan& thread : threads) {
    if (!thread.node.empty()) names.insert(thread.node);
  }
  return names;
}

std::optional<placement> without_nodes(const wiring& actors, placement threads,
                                       const std::vector<missing_node>& missing) {
  std::map<std::string, std::size_t> threads_on{{"", 0}};
  for (const thread_plan& thread : threads) ++threads_on[thread.node];
  for (const missing_node& each : missing) threads_on.erase(each.node.name);
  for (thread_plan& thread : threads) {
    if (threads_on.contains(thread.node)) continue;
    if (std::any_of(thread.actors.begin(), thread.actors.end(),
                    [&](actor_id id) { return touches_the_outside(actors, id); })) {
      return std::nullopt;
    }
    const auto emptiest = std::min_element(
        threads_on.begin(), threads_on.end(),
        [](const auto& left, const auto& right) { return left.second < right.second; });
    ++emptiest->second;
    thread.node = emptiest->first;
    thread.core.reset();
  }
  return threads;
}

}  // namespace cep
