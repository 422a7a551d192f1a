// A graph as plain values, with no code in them. It is what reloads, resumes and nodes compare, and
// what a checkpoint holds of the graph that was saved.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libcep/flow/placement.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

struct stage_capabilities {
  /// It has a stage_plan::take_over.
  bool holds_open = false;
  /// It has a stage_plan::inherit.
  bool inherits = false;
  /// Its logic is known in full, so a running instance can stand in for a new one.
  bool is_reusable = false;
  /// A reader that is sure to end.
  bool is_finite = false;
  /// A reader that can give its rows again from their start.
  bool can_restart = false;
};

struct stage_spec {
  std::string name;
  /// The source, stage, query or sink that the user named.
  std::string owner;
  /// Its role and its logic are always filled in.
  stage_identity identity;
  /// The state identity of a stage whose `identity.state` is 0. It may name a file.
  std::string definition;
  stage_capabilities can;
  distribution spread = distribution::single;

  std::vector<stream_id> inputs;
  /// For each input, the columns that this stage reads.
  std::vector<column_mask> reads;
  std::vector<output_plan> outputs;
  /// For each output, the columns that are filled; none at all if nothing reads it.
  std::vector<column_mask> wanted;
  std::vector<std::string> files_read;
  std::vector<std::string> files_written;

  /// 0 if the stage does not run.
  std::uint32_t instances = 0;
  /// The thread of each instance, without its actors. Empty if no placement was given.
  std::vector<thread_plan> threads;

  stage_role role() const { return identity.role; }
  /// Whether it remembers more than counts.
  bool has_state() const { return identity.state != 0 || !definition.empty(); }
  /// Equal for two stages if each can load what the other saves.
  std::uint64_t state_identity() const;
};

/// By stage_id, so each stage comes after those that it reads.
using graph_spec = std::vector<stage_spec>;

graph_spec specs_of(const wiring& actors, const placement& threads = {});

void write_specs(encoder& out, const graph_spec& specs);
/// Throws run_error if the bytes are damaged.
graph_spec read_specs(decoder& in);
/// Throws run_error unless the specs refer to each other as those of a graph do.
void check_specs(const graph_spec& specs);

// Parts of a spec, which checkpoints of every format write alike.
output_plan read_output(decoder& in);
column_mask read_mask(decoder& in);
thread_plan read_thread(decoder& in);

}  // namespace cep
