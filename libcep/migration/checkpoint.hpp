// All that a later run needs to go on from one barrier, and its stored form, which
// docs/recovery.md describes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/diagnostics/error.hpp"
#include "libcep/flow/run_result.hpp"
#include "libcep/flow/snapshot.hpp"
#include "libcep/migration/waiting_rows.hpp"

namespace cep {

inline constexpr std::uint64_t checkpoint_version = 3;

struct source_record {
  std::string type;
  /// The settings that decide what its rows are, as text.
  std::map<std::string, std::string> settings;
  /// See stage_setup::learn. Nothing if the source is to look at its input again.
  std::optional<std::string> inferred;
};

/// By the name of the source.
using source_records = std::map<std::string, source_record>;

struct file_record {
  /// Its path from the checkpoints' folder, which is the same wherever the run is started.
  std::string place;
  /// Whether a sink of the run has ever written it.
  bool was_written = false;
  /// Whether its stage was last on the coordinator's host.
  bool is_local = false;
  /// Known for a local, regular file that its stage has finished with.
  std::optional<std::uint64_t> length;
  /// Of an input with a length: a hash of its contents.
  std::uint64_t digest = 0;
};

/// By the path that the topology gave.
using file_records = std::map<std::string, file_record>;

/// The part of a state log's file that a checkpoint counts on.
struct log_record {
  log_scope scope;
  /// The number in the file's name.
  std::uint64_t file = 0;
  std::uint64_t length = 0;
  /// That of the last block, which covers all before it.
  std::uint64_t checksum = 0;
};

/// By the name of the stage.
using log_records = std::map<std::string, std::vector<log_record>>;

struct checkpoint {
  graph_spec stages;
  source_records sources;
  file_records files;
  snapshot saved;
  /// The counts of the stages that reloads have removed.
  run_result departed;
  forwarded_by_stage forwarded;
  /// Only in one of format 1, whose stages have no true identities yet: see format1.hpp.
  std::vector<std::string> descriptions;

  /// Whether the run began with release 0.1, whose DECIMAL was a DOUBLE.
  bool has_inexact_decimals = false;

  /// These are stored in place of saved_stage::logs.
  log_records logs;

  bool has_finished() const;
};

/// The bytes are a checkpoint of a later release.
class newer_checkpoint : public run_error {
 public:
  using run_error::run_error;
};

std::string encode_checkpoint(const checkpoint& whole);
/// Throws newer_checkpoint, or else run_error with what is wrong if the bytes are torn or corrupt.
checkpoint decode_checkpoint(std::string_view bytes);

/// The same, for its logs alone. It is quick for the formats that have none.
log_records decode_log_records(std::string_view bytes);

/// Makes the last eight bytes the checksum of the others.
void seal_checkpoint(std::string& bytes);

}  // namespace cep
