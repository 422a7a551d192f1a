// What a reload or a resume does to the rules of a set, told by name and in a few words.
#pragma once

#include <string>
#include <vector>

#include "libcep/migration/order_switch.hpp"

namespace cep {

/// "added 'a'; edited 'b', 'c'", between a stage and its successor. Either may be null. It is empty
/// if they have the same rules, or none.
std::string describe_rule_changes(const stage_spec* old, const stage_spec* next);

/// Whether the stage runs rules, of which none remembers a row.
bool only_counts_matches(const stage_spec& spec);

/// For the rules that lose their state, keep it although they get other rows, or may miss rows.
std::vector<std::string> rule_warnings(const graph_change& change,
                                       const std::vector<rule_move>& moves);

}  // namespace cep
