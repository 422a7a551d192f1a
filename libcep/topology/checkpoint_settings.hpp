// A topology's [checkpoints] table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/topology/topology.hpp"

namespace cep {

/// How many checkpoints a folder holds.
inline constexpr std::size_t kept_checkpoints = 3;

struct checkpoint_settings {
  std::string folder;
  /// Of the wall clock.
  duration every{0};
  /// Where the folder was named.
  location where;
  /// Of each source's feed log.
  std::uint64_t max_log_bytes = 0;
  duration retain{0};
};

/// Nothing if there is no such table, or if it has a mistake.
std::optional<checkpoint_settings> read_checkpoint_settings(const topology_table& table,
                                                            std::vector<diagnostic>& problems);

/// A source's settings, with those that its feed log needs added under names that no type has.
settings with_checkpoint_settings(const settings& source, const checkpoint_settings& checkpoints);
/// Gives those back; nothing in a run without checkpoints.
std::optional<checkpoint_settings> checkpoint_settings_in(const settings& source);

/// The same for the checkpoint folder whose log a feed is to read in place of its own input.
settings with_replayed_folder(const settings& source, const std::string& folder);
std::optional<std::string> replayed_folder_in(const settings& source);

/// The folder of the feed logs, within that of the checkpoints.
inline constexpr std::string_view feed_logs_name = "feeds";

/// Where a run with this checkpoint folder keeps the log of this source.
std::filesystem::path feed_log_path(const std::filesystem::path& checkpoints,
                                    std::string_view source);

}  // namespace cep
