// Which stage each rule of a set ran in before an edit. A rule goes by its name, and moves to
// another stage when it comes to read its input in another way.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "libcep/migration/graph_change.hpp"

namespace cep {

/// Ascending. They are views into a spec.
using rule_names = std::vector<std::string_view>;

/// Empty for a stage that runs no rules.
rule_names rules_of(const stage_spec& spec);

/// Rules of a stage of the new graph, and the old stage that they ran in.
struct rule_origin {
  stage_id before{};
  rule_names rules;
  /// Whether that is another than the stage's predecessor.
  bool has_moved = false;
};

/// For the sets that have rules in both graphs.
struct rule_origins {
  /// The stages of the old graph that run them.
  std::map<stage_id, rule_names> before;
  /// Those of the new. A rule is left out if it is new, or if it has moved and ran in two stages.
  std::map<stage_id, std::vector<rule_origin>> after;
};

rule_origins trace_rules(const graph_change& change);

}  // namespace cep
