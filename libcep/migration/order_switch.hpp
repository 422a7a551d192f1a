// A source gives its rows twice: in order of arrival, and by event time. At a barrier the two have
// not come equally far, since rows wait for the watermark or for their moment in a replay. A query
// that is edited from one to the other would so miss rows, or see them again. This finds the places
// where that has to be made good; catch_up.hpp does it.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/migration/rule_moves.hpp"

namespace cep {

/// A way from a source to the first operator or sink that goes on from an old one, or to a stage
/// of rules. It leads through the joins of look-up tables, which keep none of its rows.
struct source_path {
  source_stream from;
  /// The first reads the source's stream.
  std::vector<edge> edges;
};

struct order_switch {
  /// In the new graph, and cut short at the edge whose readers are all in the same case.
  source_path path;
  /// How the source was read for those readers.
  bool was_by_time = false;
  /// What the old graph was still leaving out for them, after earlier switches.
  std::vector<const seen_rows*> had_seen;
  /// If not empty, the readers are only these rules of the path's last stage.
  rule_names rules;
};

struct rule_move {
  stage_id before{};
  stage_id after{};
  rule_names rules;
  /// Whether both stages have a path from one source, so that any switch was found.
  bool is_followed = false;
};

struct order_switches {
  std::vector<order_switch> found;
  std::vector<rule_move> moves;
  /// The stages of the old graph whose rules, or whose successor's, are not all as they were: some
  /// have come or gone by a move, or read in another order. What they save has to be looked at.
  std::set<stage_id> regrouped;
  /// The graph has more paths than are followed, so nothing was found.
  bool is_too_tangled = false;
};

/// The seen_rows of the old graph. Those of rules are needed for the regrouped stages.
struct rows_left_out {
  std::map<edge, const seen_rows*> at_edges;
  std::map<std::pair<stage_id, std::string_view>, const seen_rows*> for_rules;
};

order_switches find_order_switches(const graph_change& change, const rows_left_out& left_out = {});

/// The watermarkers of the new graph whose source's waiting rows have to be looked at: those with a
/// switch, and those with a stream that begins or ceases to be read.
std::set<stage_id> sources_to_rearrange(const graph_change& change, const order_switches& switches);

}  // namespace cep
