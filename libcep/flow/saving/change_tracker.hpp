// Lets a stage with many keys save only those that have changed, and go on with its rows meanwhile.
//
// A barrier only fixes which records are due. They are written later, a block at a time, as the
// checkpoint asks for them; one that is about to change is written first. So the checkpoint holds
// each as it was at the barrier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libcep/flow/saving/entry_block.hpp"

namespace cep {

/// Follows one table of numbered records, which a subclass describes. Until its first barrier it
/// does nothing.
class change_tracker {
 public:
  virtual ~change_tracker() = default;

  // The stage calls these.

  bool is_tracking() const { return log_.id.has_value(); }
  /// Before any of these records changes or is erased.
  void before_change(std::span<const record_id> ids) {
    if (is_tracking()) note(ids, true);
  }
  /// These records are new, and may have the numbers of erased ones. It comes before any other call
  /// that names them.
  void after_adding(std::span<const record_id> ids) {
    if (is_tracking()) note(ids, false);
  }
  /// Goes on with the log of a table whose records this one has taken over, unchanged.
  void take_over(change_tracker& previous);

  // The engine calls the rest.

  /// At a barrier. The log is begun anew, as `fresh`, if it would be more than half outdated, or if
  /// no checkpoint is known to hold it. The answer lacks its scope and its blocks.
  state_log begin(log_id fresh);
  /// Empty once all that was due has been given.
  std::string next_block();
  /// What was due at the last barrier is in a checkpoint.
  void note_commit();
  /// Nobody will ask for the rest of the blocks. Their records stay due.
  void stop_writing() { writing_.reset(); }
  /// Forgets the log, since the table has been saved in another way.
  void reset();

  bool is_writing() const { return writing_.has_value(); }
  /// Whether a checkpoint holds every record as it is now.
  bool is_committed() const {
    return log_.is_committed && log_.changed.empty() && log_.recent.empty();
  }
  /// Of the blocks that had to be written before they were asked for, once any has been.
  std::size_t backlog_bytes() const { return writing_ && writing_->is_read ? writing_->bytes : 0; }

 private:
  /// Every number is below this.
  virtual std::size_t record_limit() const = 0;
  virtual std::size_t record_count() const = 0;
  virtual bool has_record(record_id id) const = 0;
  /// Adds the entries of these records, each of which it has.
  virtual void write_records(std::span<const record_id> ids, block_writer& out) const = 0;

  /// A bit for each record. Those past its end are clear.
  using record_set = std::vector<std::uint64_t>;

  struct log_progress {
    std::optional<log_id> id;
    /// Whether any checkpoint is known to hold the log.
    bool is_committed = false;
    /// Those that have changed since the last barrier; and before it, since the last known commit.
    record_set recent;
    record_set changed;
    /// How much has been written to it, and how much of that at its first barrier.
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;
    std::uint64_t first_bytes = 0;
  };

  struct write_progress {
    record_set due;
    bool is_new_log = false;
    /// No record before this word of `due` is.
    std::size_t next_word = 0;
    block_writer open;
    std::deque<std::string> full;
    std::size_t bytes = 0;
    bool is_read = false;
  };

  void note(std::span<const record_id> ids, bool existed);
  void write(write_progress& to, std::vector<record_id>& ids, bool may_exist);
  void end_block(write_progress& to);

  log_progress log_;
  std::optional<write_progress> writing_;
};

/// A stage that is one of these too has its tables saved by their trackers, once it is large.
/// stage::save still gives the whole state, and stage::load takes the entries of either.
class incremental_saving {
 public:
  virtual ~incremental_saving() = default;

  /// The same ones each time. Their entries are all keyed, and load in any order.
  virtual std::vector<change_tracker*> trackers() = 0;
  /// What stage::save would write besides the records of those.
  virtual void save_untracked(state_writer& out) const = 0;
};

}  // namespace cep
