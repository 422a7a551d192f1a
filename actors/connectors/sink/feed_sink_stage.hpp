// The stage of a feed sink. It encodes and numbers rows for a sink_queue, and emits those that the
// peer refuses.
#pragma once

#include <vector>

#include "actors/connectors/sink/row_addresses.hpp"
#include "actors/connectors/sink/sink_queue.hpp"
#include "libcep/formats/format_choice.hpp"

namespace cep {

struct feed_sink_rules {
  sending_rules sending;
  output_format format;
  /// For rows in a checkpoint, which stay in the format that they have.
  format_list formats;
  std::vector<address_columns> addresses;
  sink_abilities can;
  /// Whether the rows that follow a checkpoint are the same in a run that resumes it.
  bool repeats_rows = true;
  /// See take_op_columns. The format and the addresses know the inputs without those.
  std::vector<bool> are_changes;
};

stage_plan plan_feed_sink_stage(const feed_sink_rules& rules);

}  // namespace cep
