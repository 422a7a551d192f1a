// At a reload, takes the state of the stages that are made anew from the hosts of their old
// instances straight to those of the new ones. The coordinator sees none of it.
#pragma once

#include <map>
#include <vector>

#include "actors/caf/mesh.hpp"
#include "actors/coordinator/host.hpp"

namespace cep {

using entries_by_actor = std::map<actor_id, std::vector<state_entry>>;

/// One host's part. Every host sends before any gathers.
class moving_state {
 public:
  /// The plan and the links, which are null without nodes, must outlive it.
  moving_state(const generation_plan& next, const reload_plan& changes, host_id self, mesh* links);

  /// Whether the old stage's actors are to keep their entries back for `add`.
  bool moves(stage_id old) const { return successors_.contains(old); }

  /// Takes what the old actors of this host saved.
  void add(const wiring& before, entries_by_actor entries);
  void send();

  /// Waits for the other hosts, and adds the entries that this one loads. Throws link_error.
  snapshot gather(snapshot saved);

 private:
  struct successor {
    std::string name;
    /// By instance.
    std::vector<host_id> homes;
  };

  host_id self_;
  mesh* links_;
  /// By the old stage.
  std::map<stage_id, successor> successors_;
  /// For each host, unless nothing moves.
  std::map<host_id, snapshot> shares_;
};

}  // namespace cep
