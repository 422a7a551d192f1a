// Puts a source together, whatever its transport: NAME reads and frames, NAME.parse decodes,
// NAME.stamp adds the time of arrival if that is asked for, and NAME.order keeps event time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

class time_probe;

/// How long a silence has to be to end a record, in a source with no idle timeout.
inline constexpr duration record_silence = std::chrono::seconds(1);

/// What a source's reader has to do for the sake of event time.
struct reader_timing {
  /// An idle tick follows each silence of this length, unless it is 0.
  duration idle_step{0};
  /// Whether each chunk has the time at which it arrived.
  bool is_stamped = false;
  /// Whether a record may wait for more lines, so that a silence has to end it.
  bool ends_records = false;
  /// For a source that may merge files, if it has an event time.
  std::function<std::unique_ptr<time_probe>()> make_probe;
  /// For one of several instances of a feed, whose chunks are merged by their times: idle ticks are
  /// stamped too, and stamps are coarse, so that chunks stay large.
  bool is_merged_by_arrival = false;

  /// The length of a silence that has an effect, or 0.
  duration silence() const {
    return idle_step == duration(0) && ends_records ? record_silence : idle_step;
  }
};

/// The first stage of a source. It carries on through a reload, which may change its timing.
class source_reader : public stage {
 public:
  virtual void set_stamped(bool is_stamped) = 0;
  /// The size of the first record in the text of a chunk that it has emitted.
  virtual std::size_t first_record(std::string_view records) const {
    return first_line(records).size();
  }
};

/// What planning has learned of a source's transport and its input.
struct source_parts {
  std::shared_ptr<const read_options> options;
  inferred_schema inferred;
  /// The first stage, but for its output, its description and its role. It is a source_reader, and
  /// emits chunks.
  std::function<stage_plan(const reader_timing&)> plan_reader;
  bool is_finite = false;
  /// Whether its splits have watermarks of their own, so that rows wait for the slowest.
  bool has_partitions = false;
  /// Whether its rows will be replayed by their event time.
  bool is_paced = false;
  /// See ordering_setup.
  std::function<void(const batch&, const stage_context&)> keep_rejected;
  /// See metadata_columns. With any, its chunks have the column chunk_metadata.
  schema metadata;
  /// See parsing_rules.
  bool may_merge = false;
  /// When a lone file was last written to.
  timestamp written_at = start_of_time;
  /// If the source has several instances, these stand in for `plan_reader`.
  std::vector<decltype(plan_reader)> plan_instances;
};

struct added_source {
  source_streams streams;
  time_rules time;
};

/// The streams are still to be named. Throws user_error if the settings on time do not suit.
added_source add_source_stages(const stage_setup& setup, const source_parts& parts, graph& stages);

}  // namespace cep
