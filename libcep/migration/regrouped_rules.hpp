// What the regrouped stages of rules have saved, opened so that catch_up can tell a stage which
// rows some of its rules have had already, and which they have missed.
#pragma once

#include <map>

#include "libcep/migration/order_switch.hpp"
#include "libcep/operators/rules/rule_history.hpp"

namespace cep {

class regrouped_rules {
 public:
  /// `carried` has the entries of the stages that keep their state, and `old` those of the others.
  regrouped_rules(const graph_change& change, const order_switches& switches, const snapshot& old,
                  const snapshot& carried);

  /// What the old stages were still leaving out. No new stage does so unless it is told to.
  void list_left_out(rows_left_out& into) const;

  /// For rules of a stage of the new graph.
  rule_sets::rule_catch_up& catch_up_of(stage_id id, const rule_names& rules);

  void store(snapshot& into) &&;

 private:
  void carry_matches(const rule_move& move);

  const graph_change& change_;
  std::map<stage_id, rule_sets::rule_history> before_;
  std::map<stage_id, rule_sets::rule_history> after_;
};

}  // namespace cep
