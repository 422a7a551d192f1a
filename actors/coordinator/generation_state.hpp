// The coordinator's record of one generation: its graph, and what each of its actors has said.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "actors/coordinator/host.hpp"
#include "libcep/flow/run_result.hpp"

namespace cep {

class generation_state {
 public:
  generation_state(generation_id id, deployment graph);

  generation_id id() const { return id_; }
  const deployment& graph() const { return graph_; }
  const wiring& actors() const { return *graph_.actors; }

  /// The same stages, where they are to run after a recovery. What the actors said is kept.
  void relocate(deployment graph) { graph_ = std::move(graph); }

  void note_saved(actor_id actor, saved_actor state);
  void note_finished(actor_id actor, saved_actor state);
  /// That of another generation is ignored.
  void note_status(const host_status& answered);

  bool all_finished() const { return unfinished_ == 0; }
  /// Whether each actor has saved at the barrier, or has finished.
  bool all_saved() const { return silent_ == 0; }
  /// Those states, in the order of the actors. It is then ready for the next barrier.
  std::vector<saved_actor> take_saved();

  /// The stages all of whose instances have finished.
  std::set<std::string> finished_stages() const;
  /// As last answered.
  const std::vector<actor_status>& status() const { return status_; }
  /// Adds each actor's last report.
  void add_reports(run_result& whole) const;

 private:
  struct said {
    std::optional<saved_actor> at_barrier;
    std::optional<saved_actor> at_end;
  };

  generation_id id_;
  deployment graph_;
  std::vector<said> said_;
  std::vector<actor_status> status_;
  std::size_t unfinished_;
  /// The actors that have said neither.
  std::size_t silent_;
};

}  // namespace cep
