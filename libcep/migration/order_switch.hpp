// A source gives its rows twice: in order of arrival, and by event time. At a barrier the two have
// not come equally far, since rows wait for the watermark or for their moment in a replay. A query
// that is edited from one to the other would so miss rows, or see them again. This finds the places
// where that has to be made good; catch_up.hpp does it.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "libcep/migration/graph_change.hpp"

namespace cep {

/// A way from a source to the first operator or sink that goes on from an old one.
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
  /// Where the old graph was still leaving out rows for them, after an earlier switch.
  std::optional<edge> had_seen;
};

struct order_switches {
  std::vector<order_switch> found;
  /// The graph has more paths than are followed, so nothing was found.
  bool is_too_tangled = false;
};

/// `leaving_out` has the edges of the old graph that have seen_rows.
order_switches find_order_switches(const graph_change& change,
                                   const std::set<edge>& leaving_out = {});

/// The watermarkers of the new graph whose source's waiting rows have to be looked at: those with a
/// switch, and those with a stream that begins or ceases to be read.
std::set<stage_id> sources_to_rearrange(const graph_change& change);

}  // namespace cep
