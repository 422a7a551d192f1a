// What a run holds at a barrier, filed by stage and not by actor, so that it loads on any placement
// and into any number of instances.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/message.hpp"
#include "libcep/flow/stage.hpp"

namespace cep {

/// Sorted rows that had reached a stage, and were waiting for another input.
struct waiting_rows {
  std::uint32_t input = 0;
  std::vector<batch> batches;
};

/// Rows that a stage is not to be sent, although they are still to come on one of its inputs: it
/// had them before a reload, when it read their source in another order.
struct seen_rows {
  std::uint32_t input = 0;
  /// None of them lies after this time.
  timestamp until = start_of_time;
  /// Their numbers in their source, ascending.
  std::vector<std::uint64_t> ties;
};

/// Whose entries a state_log holds.
struct log_scope {
  std::uint32_t instance = 0;
  std::uint32_t instances = 1;
  /// If not, they are keyed.
  bool is_shared = false;
};

/// Where a log was begun, which tells it from all others of the process.
struct log_id {
  barrier_id barrier{};
  actor_id actor{};
  std::uint32_t place = 0;

  friend auto operator<=>(const log_id&, const log_id&) = default;
};

/// Gives a log's compressed blocks by their numbers, and an empty one after the last. It may block.
/// Nothing means that their stage has gone.
using block_source = std::function<std::optional<std::string>(std::size_t)>;

/// Entries that are too many to be saved whole each time: see saving/entry_block.hpp.
struct state_log {
  log_scope scope;
  /// From a checkpoint: all of them, the newest first. From a barrier: those to be added, which can
  /// be read once and in order.
  block_source blocks;

  // These are set at a barrier.
  log_id id;
  /// If not, the last checkpoint holds its beginning.
  bool is_new = false;
  /// If not, there are no `blocks`.
  bool has_grown = false;
};

struct saved_stage {
  std::vector<state_entry> entries;
  std::vector<waiting_rows> waiting;
  /// The time that the stage had been told of. Only after a reload can a row lie below it; such a
  /// row is left out, and counted in `rows_behind` and as late.
  timestamp time = start_of_time;
  std::uint64_t rows_behind = 0;
  /// For each output, the least that its end will say. Empty says nothing.
  std::vector<end_signal> outputs;
  /// For each input of a stage that is not `single`, the rows that have been numbered so far.
  std::vector<std::uint64_t> numbered;
  stage_report report;
  /// A stage that had finished is not made again.
  bool finished = false;
  /// At most one for each input.
  std::vector<seen_rows> seen;
  /// More entries. There are none at a reload's barrier.
  std::vector<state_log> logs;
};

/// What the actor that feeds an input keeps of saved_stage::numbered and saved_stage::seen.
struct numbered_input {
  std::string stage_name;
  std::uint32_t input = 0;
  std::uint64_t rows = 0;
  seen_rows seen;
};

/// What one actor saves.
struct saved_actor {
  saved_stage own;
  std::vector<numbered_input> numbered;
  /// See state_writer::before_commit.
  std::vector<std::function<void()>> to_settle;
};

/// By the name of the stage.
using snapshot = std::map<std::string, saved_stage, std::less<>>;

/// Puts together what each actor of the wiring saved, given in the order of its actors.
snapshot combine(const wiring& actors, std::vector<saved_actor> saved);

/// What the snapshot holds of the stage; a blank if it is new.
const saved_stage& saved_of(const snapshot& saved, std::string_view stage_name);

}  // namespace cep
