// A file that is a look-up table, and may be edited while a run holds its rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "actors/connectors/file/file_set.hpp"
#include "actors/connectors/file/read_stage.hpp"

namespace cep {

/// See source_hooks::version.
class file_version {
 public:
  /// One that is stored goes by the bytes, since the folder may be copied or restored.
  std::uint64_t of(const std::string& path, bool is_stored, const location& where);

 private:
  std::optional<file_stamp> stamp_;
  std::uint64_t version_ = 0;
};

/// Opens it to give the columns that were planned, wherever they now stand. Throws user_error if
/// one is gone, or holds another type of value.
std::unique_ptr<open_input> open_edited_file(const std::string& path, const location& where,
                                             const std::shared_ptr<const read_options>& options,
                                             const schema& planned);
/// The same for a columnar file.
file_set sample_edited_file(const std::string& path, const location& where,
                            const read_options& options, const schema& planned);

}  // namespace cep
