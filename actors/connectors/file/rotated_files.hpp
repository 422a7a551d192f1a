// Looks in a log's folder for what rotation has made of it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "actors/connectors/file/followed_file.hpp"

namespace cep {

/// The file that was read up to there, under any name, or else a copy that rotation has made of it.
/// Null if the folder has neither.
std::unique_ptr<followed_file> find_rotated(const std::filesystem::path& log,
                                            const file_position& at);

/// The path without what rotation adds to a name: app.log for app.log.2.gz and app-2024-01-31.log.
std::string rotation_family(const std::filesystem::path& path);

/// The files with names such as app.log.1 and app.log-20240131.gz that were written after `last`.
std::vector<std::filesystem::path> rotated_after(const std::filesystem::path& log,
                                                 const struct stat& last);

}  // namespace cep
