// Puts a source together, whatever its transport: NAME reads and frames, NAME.parse decodes,
// NAME.stamp adds the time of arrival if that is asked for, and NAME.order keeps event time.
#pragma once

#include <functional>
#include <memory>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

/// What a source's reader has to do for the sake of event time.
struct reader_timing {
  /// An idle tick follows each silence of this length, unless it is 0.
  duration idle_step{0};
  /// Whether each chunk has the time at which it arrived.
  bool is_stamped = false;
};

/// The first stage of a source. It carries on through a reload, which may change its timing.
class source_reader : public stage {
 public:
  virtual void set_stamped(bool is_stamped) = 0;
};

/// What planning has learned of a source's transport and its input.
struct source_parts {
  std::shared_ptr<const read_options> options;
  inferred_schema inferred;
  /// The first stage, but for its output, its description and its role. It is a source_reader, and
  /// emits chunks.
  std::function<stage_plan(reader_timing)> plan_reader;
  bool is_finite = false;
  /// Whether its splits have watermarks of their own, so that rows wait for the slowest.
  bool has_partitions = false;
  /// Whether its rows will be replayed by their event time.
  bool is_paced = false;
  /// See ordering_setup.
  std::function<void(const batch&, const stage_context&)> keep_rejected;
  /// See metadata_columns. With any, its chunks have the column chunk_metadata.
  schema metadata;
};

struct added_source {
  source_streams streams;
  time_rules time;
};

/// The streams are still to be named. Throws user_error if the settings on time do not suit.
added_source add_source_stages(const stage_setup& setup, const source_parts& parts, graph& stages);

}  // namespace cep
