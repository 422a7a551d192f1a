// Provides a generation with its stages: new ones, and those that take over from the one before.
#pragma once

#include <set>
#include <vector>

#include "actors/caf/stage_kit.hpp"
#include "actors/coordinator/host.hpp"

namespace cep {

/// Makes the stages of one generation on one host.
class stage_maker {
 public:
  /// Of `services`, the callbacks `warn` and `stop_run` are used. The plan must outlive this.
  stage_maker(stage_context services, const generation_plan& plan, host_id self);

  /// Makes either the sinks or the others, but not those that the plan leaves unmade. Throws what a
  /// plan's `make` throws.
  void make(bool sinks);

  /// A kit for each actor. Those that were left unmade get their predecessors' stages out of
  /// `old_kits`, or only the state of those if they have a stage_plan::inherit. If a predecessor
  /// had finished and `saved` starts it afresh, the stage is made anew.
  std::vector<stage_kit> complete(const reload_plan& changes, std::vector<stage_kit>& old_kits,
                                  const wiring* before, const snapshot& saved) &&;

 private:
  stage_context context_of(actor_id id) const;
  void make_one(actor_id id);
  void hand_over(actor_id id, stage_kit& old, const snapshot& saved);

  stage_context services_;
  const generation_plan& plan_;
  const wiring& actors_;
  /// The actors on this host, ascending.
  std::set<actor_id> own_;
  std::vector<stage_kit> kits_;
};

/// Sinks that a reload has left behind, as a graph in which each has no input and so ends once it
/// has written what it holds.
struct leaving_sinks {
  graph stages;
  std::vector<stage_kit> kits;
};

/// Takes them out of `old_kits`.
leaving_sinks collect_leaving_sinks(std::vector<stage_kit>& old_kits, const wiring& before);

}  // namespace cep
