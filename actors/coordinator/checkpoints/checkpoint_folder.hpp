// The folder that holds one run's checkpoints, a file for each, and the state logs that they share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libcep/migration/checkpoint.hpp"

namespace cep {

/// The blocks that are to be added to a log, and its record, which is then brought up to date.
struct log_growth {
  block_source blocks;
  log_record* record = nullptr;
};

class checkpoint_folder {
 public:
  /// Makes the folder, and has it to itself until it is destroyed or its process dies. This and
  /// newest throw user_error, at `where`.
  checkpoint_folder(std::filesystem::path path, location where);
  ~checkpoint_folder();
  checkpoint_folder(const checkpoint_folder&) = delete;
  checkpoint_folder& operator=(const checkpoint_folder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  bool has_checkpoints() const { return !numbers(checkpoint_prefix).empty(); }

  /// The newest that is whole, with a warning for each that is passed over. Nothing if the run has
  /// to begin at its start.
  std::optional<checkpoint> newest(const std::function<void(const std::string&)>& warn);

  /// Gives a file to each log that has none, and returns once all is on the disk. Throws
  /// `undelivered` if a stage has gone, and otherwise as commit does.
  void write_logs(const std::vector<log_growth>& logs);

  /// Once it returns, the checkpoint survives a loss of power, and old ones are gone. If it throws
  /// run_error, the earlier ones are as they were.
  void commit(std::string_view bytes, log_records logs);

 private:
  static constexpr std::string_view checkpoint_prefix = "checkpoint-";
  static constexpr std::string_view log_prefix = "state-";

  void lock();
  std::set<std::uint64_t> numbers(std::string_view prefix) const;
  std::filesystem::path file_of(std::string_view prefix, std::uint64_t number) const;
  checkpoint read(std::uint64_t number) const;
  void write_or_clean_up(const std::function<void()>& write);
  void stream_logs(const std::vector<log_growth>& logs);
  void prune();
  void remove_unused_logs();

  std::filesystem::path path_;
  location where_;
  int lock_ = -1;
  std::set<std::uint64_t> damaged_;
  /// By checkpoint, for those that have been looked into.
  std::map<std::uint64_t, log_records> logs_used_;
  std::uint64_t last_log_ = 0;
};

}  // namespace cep
