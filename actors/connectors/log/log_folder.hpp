// The folder that holds one source's feed log.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "actors/connectors/log/log_file.hpp"
#include "libcep/migration/feed_segment.hpp"

namespace cep {

/// The logs that this checkpoint folder holds, but for those that were set aside.
std::set<std::filesystem::path> feed_logs_in(const std::filesystem::path& checkpoints);

/// For a run that goes back beyond its newest checkpoint, perhaps to before a log began: undoes
/// log_folder::note_checkpoint for the logs in this checkpoint folder.
void forget_checkpoints_of_feed_logs(const std::filesystem::path& checkpoints);

/// A place from which a log can be read without what came before it.
struct log_entrance {
  std::uint64_t position = 0;
  /// Of the group there.
  std::uint64_t skipped_events = 0;
  /// They stand for all that came before: one of the kind `inferred`, one `assembled`, and turns.
  std::vector<feed_event> events;
};

/// One thread may append while another reads and trims. Every member throws run_error, which names
/// the file.
class log_folder {
 public:
  /// Locks the folder, and cuts off a torn tail. If it holds no log, an empty one is begun for
  /// `input`: see segment_head.
  log_folder(std::filesystem::path path, std::uint64_t input, std::uint64_t segment_bytes);
  /// Only to read what it holds now, perhaps while a run writes to it. It changes nothing.
  explicit log_folder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t id() const { return id_; }
  std::uint64_t input() const { return input_; }
  /// How much was cut off.
  std::size_t torn_bytes() const { return torn_bytes_; }
  /// The groups between these positions are on the disk.
  std::uint64_t begin() const;
  std::uint64_t end() const { return end_; }

  /// Returns once the group would survive a loss of power. Do not call it again if it throws.
  void append(std::vector<feed_event> events);
  /// Gives the group that begins at the position, and moves that past it.
  std::vector<feed_event> read(std::uint64_t& position);
  /// Removes the segments that hold nothing from the position on. Says whether there were any.
  bool trim(std::uint64_t position);

  /// Each segment keeps the first that it is given.
  void add_entrance(const log_entrance& entrance);
  bool has_entrance_in_segment_of(std::uint64_t position) const;
  /// The very start, if that has not been trimmed.
  log_entrance first_entrance() const;
  /// Where the last segment begins that has had an entrance for so long; else where the log does.
  std::uint64_t last_entered_before(duration age) const;

  /// Marks the log as one that some checkpoint knows of.
  void note_checkpoint();
  bool is_in_a_checkpoint() const;

  /// One event beside the groups, which replaces the one before.
  void remember(const feed_event& inferred);
  std::optional<feed_event> remembered() const;

 private:
  std::filesystem::path segment_at(std::uint64_t position) const;
  std::filesystem::path entrance_at(std::uint64_t segment) const;
  std::uint64_t segment_of(std::uint64_t position) const;
  void find_segments();
  std::uint64_t find_end(const log_file& last);
  void store(const std::filesystem::path& file, std::uint64_t position,
             std::span<const feed_event> events) const;
  std::optional<log_entrance> load(const std::filesystem::path& file) const;
  void begin_segment();
  void replace(const std::filesystem::path& file, std::string_view bytes) const;
  log_file open_segment(std::uint64_t position) const;

  std::filesystem::path path_;
  std::uint64_t segment_bytes_ = 0;
  std::optional<log_file> lock_;
  std::uint64_t id_ = 0;
  std::uint64_t input_ = 0;
  std::atomic<std::uint64_t> end_ = 0;
  std::size_t torn_bytes_ = 0;

  mutable std::mutex mutex_;
  /// The position at which each begins.
  std::set<std::uint64_t> segments_;
  /// By position: the newest groups that have not been read, each with its size. So a reader that
  /// keeps up has no need of the disk.
  std::map<std::uint64_t, std::pair<std::uint64_t, std::vector<feed_event>>> unread_;

  std::optional<log_file> written_;
  std::uint64_t written_from_ = 0;
  std::optional<log_file> read_;
  std::uint64_t read_from_ = 0;
};

}  // namespace cep
