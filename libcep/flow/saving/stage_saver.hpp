// Saves one instance of a stage for checkpoints. Small state is given whole, as entries. Large
// state goes into logs, which get only what has changed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libcep/flow/snapshot.hpp"

namespace cep {

class change_tracker;
class compared_entries;

class stage_saver {
 public:
  /// State is large from `least_logged_bytes` on.
  stage_saver(const wiring& actors, actor_id self, std::size_t least_logged_bytes);
  ~stage_saver();

  /// Fills in the entries, the logs but for their blocks, and what is to be settled. The stage has
  /// to live for as long as is_writing.
  void save(stage& saved, barrier_id barrier, saved_actor& out);
  /// The stage has been called, so its state may have changed.
  void note_call() { is_touched_ = true; }
  /// The last save is in a checkpoint.
  void note_commit();

  /// For the log at this place in the last save, uncompressed. Empty at its end.
  std::string next_block(std::size_t log);
  bool is_writing() const;
  /// Whether the stage changes records faster than the checkpoint takes their blocks.
  bool is_backed_up() const;

 private:
  struct open_log {
    change_tracker* tracker;
    bool is_shared;
  };

  void collect(stage& saved, saved_actor& out);
  void file(std::vector<state_entry> entries, bool are_shared);

  actor_id self_;
  std::uint32_t instance_;
  std::uint32_t instances_;
  std::size_t least_logged_bytes_;
  std::unique_ptr<compared_entries> shared_;
  std::unique_ptr<compared_entries> keyed_;

  /// What the last save was made of. The entries are kept only beside logs.
  std::vector<open_log> logs_;
  std::vector<state_entry> entries_;
  bool had_changes_ = false;
  bool is_touched_ = true;
};

}  // namespace cep
