// Two graphs, and what becomes of each stage between them. It is made of specs alone, so a reload
// and a resume get the same answers. All of this folder is pure.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "libcep/migration/matching.hpp"
#include "libcep/migration/reload_plan.hpp"
#include "libcep/migration/stale_tables.hpp"

namespace cep {

class graph_change {
 public:
  /// Works the plan out. The specs need their threads.
  graph_change(graph_spec old_specs, graph_spec new_specs, const table_edits& edits = {});
  /// With a plan that was worked out for these graphs before.
  graph_change(graph_spec old_specs, graph_spec new_specs, reload_plan plan);

  const traced_graph& before() const { return before_; }
  const traced_graph& after() const { return after_; }
  const reload_plan& plan() const { return plan_; }

  /// Of a stage that runs in the old graph, and in the new.
  const stage_change& of_old(stage_id id) const { return plan_[old_places_[index_of(id)]]; }
  const stage_change& of_new(stage_id id) const { return plan_[new_places_[index_of(id)]]; }

  /// Where rows that wait at an input of an old stage can go on waiting, if anywhere.
  std::optional<edge> successor_of(edge was) const;
  /// Whether the old stage has such an edge for each input, and the rows need no other columns.
  bool inputs_still_suit(stage_id old) const;

 private:
  void list_changes(const stage_matches& matches);
  void index_changes();
  void decide_on_waiting_rows();
  void decide_on_transfers();
  bool can_hand_over(const stage_change& change) const;
  std::optional<edge> input_of_sink(edge was, stage_id sink) const;

  traced_graph before_;
  traced_graph after_;
  reload_plan plan_;
  std::vector<std::size_t> old_places_;
  std::vector<std::size_t> new_places_;
};

/// See the starved_stages of reload_plan.hpp.
std::vector<std::string> starved_stages(const graph_change& change,
                                        const std::set<std::string>& finished);

}  // namespace cep
