// The nodes of a run, as the run sees them: hosts that have to be reached, and can be lost.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/coordinator/host.hpp"
#include "actors/coordinator/taps.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep {

class mesh;

/// Any thread may call any member.
class node_pool {
 public:
  virtual ~node_pool() = default;

  /// Who hears from the nodes, and is shown their rows; null for nobody. Neither is used after the
  /// next call has returned.
  virtual void report_to(host_listener* listener, tap_list* taps) = 0;
  /// Has the nodes send the rows of the streams that are tapped now.
  virtual void follow_taps() = 0;

  /// Tries once to connect the node to the coordinator and to the others, unless it is connected.
  /// Gives the reason if it may yet come, and throws run_error if it never will.
  virtual std::optional<std::string> admit(const cluster_plan& plan, const node_plan& node) = 0;
  /// Throws link_error if it is not connected.
  virtual std::shared_ptr<host> host_of(const std::string& node) = 0;
  /// Null before the first node is admitted.
  virtual std::shared_ptr<mesh> links() = 0;

  /// Lets the other nodes go, unless they are still closing sinks.
  virtual void keep_only(const std::set<std::string>& nodes) = 0;
  /// Lets them all go. Whoever waits for one gets link_error.
  virtual void disconnect() = 0;
};

struct missing_node {
  node_plan node;
  std::string reason;
};

/// Keeps trying until the `needed` nodes of the plan are admitted, or `gives_up` says so for those
/// that are missing after that long, and gives those. It warns of each that is not there at once.
std::vector<missing_node> await_nodes(
    node_pool& nodes, const cluster_plan& plan, const std::set<std::string>& needed,
    const std::function<void(const std::string&)>& warn,
    const std::function<bool(const std::vector<missing_node>&, duration waited)>& gives_up);

/// "the node 'second' at second.example:7400".
std::string describe(const node_plan& node);

/// The placement with the missing nodes' threads shared among the other hosts, unpinned. Nothing if
/// one of them holds a source or a sink, whose file or socket is on that node.
std::optional<placement> without_nodes(const wiring& actors, placement threads,
                                       const std::vector<missing_node>& missing);

}  // namespace cep
