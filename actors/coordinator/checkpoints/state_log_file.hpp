// The file of one state log: a run of blocks, each with a checksum that covers all before it too.
// It is only ever added to, so several checkpoints can each count on a part of it.
#pragma once

#include <filesystem>
#include <string_view>

#include "actors/connectors/file/output_file.hpp"
#include "libcep/migration/checkpoint.hpp"

namespace cep {

/// Its members throw as output_file's do.
class state_log_writer {
 public:
  /// Goes on from the record's end, and cuts off whatever follows that. It keeps the record up to
  /// date.
  state_log_writer(const std::filesystem::path& path, log_record& record);

  void add(std::string_view block);
  /// Returns once all is on the disk.
  void finish();

 private:
  output_file file_;
  log_record* record_;
};

/// Checks all that the record counts on, and throws run_error, which names the file, if any of that
/// is damaged or missing. Throws std::system_error if it cannot be read.
state_log open_state_log(const std::filesystem::path& path, const log_record& record);

}  // namespace cep
